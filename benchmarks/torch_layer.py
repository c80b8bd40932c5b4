"""`mgbdt.torch.TreeLayer`: beside GBNet, in minibatches, above a linear layer and on sequences.

python -m benchmarks.torch_layer DATA_FOLDER [gbnet batches rotated sequences large] [--seed 0]

It needs `pip install torch gbnet "lightgbm<4.7"`, as GBNet 0.8 fails on later LightGBMs, and uses
one thread. Tables are split as the suite is, one-hot encoded and standardised. Losses are log loss
and RMSE. Adam trains the other layers at 0.01.

A fifth of the training rows choose the number of epochs, up to 300, with a patience of 20. They
also choose GBNet's learning rate among four, and that choice is cached. `TreeLayer` keeps its
defaults. The model is then trained on all the training rows, and that run alone is timed, as CPU
time after a warm-up.

- `gbnet`: trees with 8 outputs under a linear head, or one with 16 hidden units, on the full batch.
- `batches`: the same networks in shuffled batches of 256, with a step in each epoch. Adam then
  takes 15 to 20 times the steps, so it is also run at its default of 0.001. The mean of two seeds.
- `rotated`: columns times a random orthogonal matrix, a square linear layer, trees, a linear head.
- `sequences`: 3,000 sequences of 12 steps and 6 columns, half of them for the test. One step is
  marked, and the product of two of its columns decides the label. Trees are pooled by a maximum.
- `large`: the time of an epoch, early and late in training, on all of protein.
"""

import argparse
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.cache import cached
from benchmarks.suite import protocol
from mgbdt.torch import TreeLayer

TABLES = ["protein", "california_housing", "phoneme", "magic", "satimage"]
ROTATED = [*TABLES, "concrete", "diamonds", "segment", "cpu_act", "bike_sharing"]
GBNET_RATES = [0.01, 0.03, 0.1, 0.3]
WIDTH, MOST_EPOCHS, PATIENCE = 8, 300, 20
HEADS = {
    "linear": lambda n: nn.Linear(WIDTH, n),
    "hidden": lambda n: nn.Sequential(nn.Linear(WIDTH, 16), nn.ReLU(), nn.Linear(16, n)),
}


def read(folder, name, seed, whole=False):
    """The training rows, the test rows, and the number of scores."""
    split = protocol.split(folder, name, seed, whole)
    X = pd.get_dummies(pd.concat([split.X_train, split.X_test])).astype(float)
    y, n = np.concatenate([split.y_train, split.y_test]), len(split.y_train)
    X = (X - X[:n].mean()) / X[:n].std().replace(0, 1)
    X = torch.tensor(X.fillna(0).to_numpy(np.float32)).contiguous()
    if not split.is_class:
        y = ((y - y[:n].mean()) / y[:n].std()).astype(np.float32)[:, None]
    y = torch.tensor(y)
    return (X[:n], y[:n]), (X[n:], y[n:]), int(y.max()) + 1 if split.is_class else 1


def loss_of(scores, y):
    return (nn.MSELoss() if y.is_floating_point() else nn.CrossEntropyLoss())(scores, y)


class Ours:
    def __init__(self, build, X, y, batch=None, rate=0.01):
        self.net, self.X, self.y, self.batch = build(), X, y, batch
        self.optimiser = torch.optim.Adam(self.net.parameters(), rate)

    def epoch(self):
        self.net.train()
        for rows in torch.randperm(len(self.X)).split(self.batch) if self.batch else [...]:
            self.optimiser.zero_grad()
            loss_of(self.net(self.X[rows]), self.y[rows]).backward()
            self.optimiser.step()
        for layer in self.net:
            if isinstance(layer, TreeLayer):
                layer.step()

    def predict(self, X):
        return self.net.eval()(X)


class GBNet:
    def __init__(self, library, rate, head, X, y):
        from gbnet.lgbmodule import LGBModule
        from gbnet.xgbmodule import XGBModule

        settings = {"learning_rate": rate, "nthread": 1}
        if library == "lightgbm":
            self.trees = LGBModule(*X.shape, WIDTH, settings | {"verbose": -1})
        else:
            self.trees = XGBModule(*X.shape, WIDTH, settings)
        self.head, self.X, self.y = head(), X.numpy(), y
        self.optimiser = torch.optim.Adam(self.head.parameters(), 0.01)

    def epoch(self):
        self.trees.train().zero_grad()
        self.optimiser.zero_grad()
        loss_of(self.head(self.trees(self.X)), self.y).backward(create_graph=True)
        self.trees.gb_step()
        self.optimiser.step()

    def predict(self, X):
        return self.head(self.trees.eval()(X.numpy()))


def score(model, X, y):
    with torch.no_grad():
        loss = loss_of(model.predict(X), y).item()
    return loss**0.5 if y.is_floating_point() else loss


def validate(make, X, y, seed):
    """The best loss on a fifth of the rows, and the epochs that it took."""
    torch.manual_seed(seed)
    n, best = len(X) * 4 // 5, (np.inf, 0)
    model = make(X[:n], y[:n])
    for epoch in range(1, MOST_EPOCHS + 1):
        model.epoch()
        best = min(best, (score(model, X[n:], y[n:]), epoch))
        if epoch >= best[1] + PATIENCE:
            break
    return best


def fit(make, train, seed, epochs=None):
    """A model trained on all the rows, its seconds and its epochs."""
    epochs = epochs or validate(make, *train, seed)[1]
    make(*train).epoch()  # A warm-up.
    torch.manual_seed(seed)
    began, model = process_time(), make(*train)
    for _ in range(epochs):
        model.epoch()
    return model, process_time() - began, epochs


def measure(make, train, test, seed, epochs=None):
    model, seconds, epochs = fit(make, train, seed, epochs)
    return {"loss": score(model, *test), "seconds": seconds, "epochs": epochs}


def under(head, n_inputs, **options):
    return partial(Ours, lambda: nn.Sequential(TreeLayer(n_inputs, WIDTH), head()), **options)


def show(title, rows):
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def gbnet(folder, seed):
    for kind, build in HEADS.items():
        rows = {}
        for name in TABLES:
            train, test, n_scores = read(folder, name, seed)
            head = partial(build, n_scores)
            ours = rows[name] = measure(under(head, train[0].shape[1]), train, test, seed)
            for library in ("xgboost", "lightgbm"):
                makers = {rate: partial(GBNet, library, rate, head) for rate in GBNET_RATES}
                found = {
                    rate: cached(
                        f"gbnet-{library}-{rate}-{kind}-{name}-{seed}",
                        partial(validate, make, *train, seed),
                    )
                    for rate, make in makers.items()
                }
                rate = min(found, key=found.get)
                peer = measure(makers[rate], train, test, seed, found[rate][1])
                ours |= {f"{key} / {library}": ours[key] / peer[key] for key in ("loss", "seconds")}
                ours |= {"its rate, " + library: rate, "its epochs, " + library: peer["epochs"]}
        show(f"Under a {kind} head", rows)


def batches(folder, seed):
    for kind, build in HEADS.items():
        rows = {}
        for name in TABLES:
            train, test, n_scores = read(folder, name, seed)
            make = partial(under, partial(build, n_scores), train[0].shape[1])
            full, slow, fast = (
                np.mean([measure(each, train, test, seed + at)["loss"] for at in range(2)])
                for each in (make(), make(batch=256, rate=0.001), make(batch=256))
            )
            rows[name] = {"full": full, "256, at 0.001": slow / full, "256, at 0.01": fast / full}
        show(f"Minibatches, under a {kind} head", rows)


def above_linear(width, n_scores, learns):
    below = nn.Linear(width, width).requires_grad_(learns)
    return nn.Sequential(below, TreeLayer(width, WIDTH), nn.Linear(WIDTH, n_scores))


def rotated(folder, seed):
    rows = {}
    for name in ROTATED:
        *parts, n_scores = read(folder, name, seed)
        width = parts[0][0].shape[1]
        torch.manual_seed(seed)
        rotation = nn.init.orthogonal_(torch.empty(width, width))
        train, test = ((X @ rotation, y) for X, y in parts)
        builds = (partial(above_linear, width, n_scores, learns) for learns in (False, True))
        frozen, learned = (
            measure(partial(Ours, build, batch=256), train, test, seed)["loss"] for build in builds
        )
        rows[name] = {"frozen": frozen, "learned": learned, "ratio": learned / frozen}
    show("A linear layer below, on rotated columns", rows)


def sequences(_, seed):
    torch.manual_seed(seed)
    X, marked = torch.randn(3000, 12, 6), (torch.arange(3000), torch.randint(12, (3000,)))
    X[(*marked, 0)] += 4
    y = torch.bernoulli(torch.sigmoid(4 * X[(*marked, 1)] * X[(*marked, 2)])).long()

    def build():
        pool = nn.AdaptiveMaxPool2d((1, WIDTH))
        return nn.Sequential(TreeLayer(6, WIDTH), pool, nn.Flatten(), nn.Linear(WIDTH, 2))

    model, *_ = fit(partial(Ours, build, batch=256), (X[:1500], y[:1500]), seed)
    ours = model.predict(X[1500:]).detach().softmax(1)[:, 1]
    flat = HistGradientBoostingClassifier(max_iter=1000, early_stopping=True, random_state=seed)
    theirs = flat.fit(X[:1500].flatten(1), y[:1500]).predict_proba(X[1500:].flatten(1))[:, 1]
    aucs = [roc_auc_score(y[1500:], chances) for chances in (ours, theirs)]
    print("\nAUC on sequences: {:.3f}, and {:.3f} for boosted trees on flat rows".format(*aucs))


def large(folder, seed):
    train, _, n_scores = read(folder, "protein", seed, whole=True)
    head, width = partial(HEADS["linear"], n_scores), train[0].shape[1]
    makers = {
        "full batch": under(head, width),
        "batches of 256": under(head, width, batch=256),
        **{name: partial(GBNet, name, 0.01, head) for name in ("xgboost", "lightgbm")},
    }
    print(f"\nMilliseconds an epoch on {len(train[0]):,} rows: epochs 6 to 15, and 91 to 100")
    for name, make in makers.items():
        model, times = make(*train), [process_time()]
        for _ in range(100):
            model.epoch()
            times.append(process_time())
        print(
            f"{name:15} {100 * (times[15] - times[5]):5.0f} {100 * (times[100] - times[90]):5.0f}"
        )


def main():
    parts = {part.__name__: part for part in (gbnet, batches, rotated, sequences, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in options.parts:
            parts[name](options.folder, options.seed)


if __name__ == "__main__":
    main()

"""The experiments of Feng, Yu and Zhou (2018), beside the paper's baselines.

python -m benchmarks.paper DATA_FOLDER [CASE ...]

Adult has its original split, and Yeast 10 folds. "paper" on Adult has the authors' rates and 40
epochs. From four hidden layers on, its layers start from one round of noise trees, not five. The
networks stop early, and were not tuned.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_s_curve
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

from benchmarks import datasets
from benchmarks.cache import cached
from mgbdt import MGBDTAutoencoder, MGBDTClassifier

SEEDS = (0, 1, 2)
ADULT = {"epochs": 40, "learning_rate": 0.3, "head_rate": 0.03}
"""The rates of the authors' own run on Adult."""


def report(name, measure, published=None, seeds=SEEDS):
    values = [cached(f"paper/{name} {seed}", lambda seed=seed: measure(seed)) for seed in seeds]
    each = " ".join(f"{value:.4f}" for value in values)
    beside = f"  paper: {published:.4f}" if published else ""
    print(f"{name:42} {np.mean(values):.4f}  ({each}){beside}", flush=True)


def on_yeast(folder, model):
    X, y = datasets.load(folder, "yeast")
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return cross_val_score(model, X, pd.factorize(y)[0], cv=folds, error_score="raise").mean()


def on_adult(folder, model, one_hot=False):
    X_train, X_test, y_train, y_test = datasets.adult(folder)
    if one_hot:
        X_train, X_test = (pd.get_dummies(X).to_numpy(np.float32) for X in (X_train, X_test))
    return model.fit(X_train, y_train == ">50K").score(X_test, y_test == ">50K")


def circles(folder):
    def accuracy(seed):
        X, y = make_circles(15_000, noise=0.04, factor=0.5, random_state=seed)
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        model = MGBDTClassifier("paper", hidden=(5, 3), random_state=seed)
        return model.fit(X_train, y_train).score(X_test, y_test)

    report("circles 2-5-3", accuracy)


def s_curve(folder):
    def unexplained(seed):
        X, _ = make_s_curve(10_000, random_state=seed)
        X_train, X_test = train_test_split(X, test_size=0.3, random_state=seed)
        model = MGBDTAutoencoder("paper", hidden=(5,), random_state=seed).fit(X_train)
        rebuilt = model.inverse_transform(model.transform(X_test))
        return np.mean((rebuilt - X_test) ** 2) / X_test.var(axis=0).mean()

    report("S-curve 3-5-3, variance unexplained", unexplained)


def yeast(folder):
    for depth, published in enumerate([0.6160, 0.5948, 0.5897, 0.5782], 1):

        def accuracy(seed, hidden=(16,) * depth):
            return on_yeast(folder, MGBDTClassifier("paper", hidden=hidden, random_state=seed))

        report(f"Yeast, paper, {depth} x 16", accuracy, published)


def adult(folder):
    for preset, settings in (("paper", ADULT), ("residual", {})):

        def accuracy(seed, preset=preset, settings=settings):
            model = MGBDTClassifier(preset, hidden=(32, 32), random_state=seed, **settings)
            return on_adult(folder, model)

        report(f"Adult, {preset}, 32-32", accuracy)


def adult_128(folder):
    def accuracy(seed):
        model = MGBDTClassifier("paper", hidden=(128, 128), random_state=seed, **ADULT)
        return on_adult(folder, model)

    report("Adult, paper, 128-128", accuracy, 0.8742, seeds=[0])


def baselines(folder):
    from xgboost import XGBClassifier

    def plain(seed):
        return XGBClassifier(n_estimators=100, max_depth=7, learning_rate=0.3, random_state=seed)

    def stacked(seed):
        members = [(str(number), plain(seed + number)) for number in range(3)]
        return StackingClassifier(members, plain(seed), cv=3)

    for name, make, published in (
        ("XGBoost", plain, (0.8719, 0.5937)),
        ("stacked XGBoost", stacked, (0.8697, 0.5592)),
    ):
        both(folder, name, make, published, seeds=[0])


def neural(folder):
    """The paper's networks, with its widths: ReLU layers under Adam, trained in its two ways."""
    dense = {"kind": "dense", "activation": "relu", "optimiser": "adam", "rate": 0.001, "waves": 0}
    dense |= {"batch_size": 64, "weight_decay": 0, "gate_rate": 0}

    def back_propagation(hidden):
        return {"layers": [dense | {"hidden": hidden, "dropout": 0.25}], "strategy": "gradient"}

    def target_propagation(hidden):
        one = dense | {"hidden": ()}
        below = [one | {"width": width, "activate_outputs": True} for width in hidden]
        inverse = {"kind": "layer", "layer": one}
        strategy = {"kind": "target_propagation", "inverse": inverse}
        return {"layers": [*below, one], "strategy": strategy}

    for make, published in (
        (back_propagation, (0.8534, 0.5907)),
        (target_propagation, (0.8491, 0.5756)),
    ):

        def model(hidden, seed, make=make):
            spec = make(hidden) | {"epochs": 200, "patience": 10, "folds": 10}
            return MGBDTClassifier(spec=spec, random_state=seed)

        name = make.__name__.replace("_", " ")
        report(
            f"Adult, {name}", lambda s: on_adult(folder, model((128, 128), s)), published[0], [0]
        )
        report(f"Yeast, {name}", lambda s: on_yeast(folder, model((16, 16), s)), published[1], [0])


def default(folder):
    report("Adult, auto", lambda seed: on_adult(folder, MGBDTClassifier(random_state=seed)))
    report("Yeast, auto", lambda seed: on_yeast(folder, MGBDTClassifier(random_state=seed)))


def depth(folder):
    for count in (1, 2, 8):

        def accuracy(seed, hidden=(16,) * count):
            return on_yeast(folder, MGBDTClassifier("residual", hidden=hidden, random_state=seed))

        report(f"Yeast, residual, {count} x 16", accuracy)


def both(folder, name, make, published, seeds):
    report(f"Adult, {name}", lambda seed: on_adult(folder, make(seed), True), published[0], seeds)
    report(f"Yeast, {name}", lambda seed: on_yeast(folder, make(seed)), published[1], seeds)


CASES = {
    case.__name__: case
    for case in (circles, s_curve, yeast, adult, adult_128, baselines, neural, default, depth)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    arguments = parser.parse_args()
    for case in arguments.cases:
        CASES[case](arguments.folder)

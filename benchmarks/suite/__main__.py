"""Loss over default CatBoost's, set by set.

    python -m benchmarks.suite DATA_FOLDER [MODEL ...] [--group suite] [--seeds 0] [--time]

Losses are cached. With --time, CatBoost and the models are all fitted afresh, in turn on each set.
Times are CPU seconds. With several seeds, a set's losses are averaged before they are divided.
On TabArena's own split, the divisor is its published error for default CatBoost, a bag of eight.

The groups `suite`, `mixed` and `others` are cut to 7,000 rows, lose classes with under 5 rows, and
are split 70:30 with seed 0. The loss is log loss or RMSE. mgbdt gets the raw columns, and CatBoost
gets calendar columns and `text_features`. The group `tabarena` has all rows, split as TabArena's
first fold, and its loss for two classes is 1 - AUC. Our defaults were chosen on splits of
TabArena's training rows, and on other split seeds of the rest, which share rows with seed 0.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.cache import cached
from benchmarks.suite import protocol
from benchmarks.suite.ours import OURS
from benchmarks.suite.peers import PEERS

MODELS = PEERS | OURS
GROUPS = ["suite", "others", "large", "multi", "tabarena", "mixed"]


def measure(arguments, name, models, seed):
    whole = arguments.group == "large"
    split = protocol.split(arguments.folder, name, seed, whole)

    def run(model):
        start = time.process_time()
        predictions = MODELS[model](split, arguments.threads)
        return {"seconds": time.process_time() - start, "loss": split.loss(predictions)}

    label = f"{name} {seed}{' whole' * whole}"
    return {
        model: cached(f"suite/{model} {label}", lambda model=model: run(model), arguments.time)
        for model in models
    }


def warm_up(models, threads):
    """Importing libraries and loading compiled kernels are not part of any time."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    for y in (X[0], *(pd.qcut(X[0], count, labels=False) for count in (2, 3, 5))):
        for model in models:
            MODELS[model](protocol.Split(y.dtype.kind == "i", X, X, y, y), threads)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("models", nargs="*", default=["auto"], help=", ".join(MODELS))
    parser.add_argument("--group", default="suite", choices=GROUPS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    is_published = arguments.group == "tabarena" and arguments.seeds == [0]
    models = ["catboost"] * (arguments.time or not is_published) + arguments.models
    if arguments.time:
        warm_up(models, arguments.threads)
    names = protocol.names(arguments.folder, arguments.group)
    results = {
        name: [measure(arguments, name, models, x) for x in arguments.seeds] for name in names
    }

    def ratios(figure, divisors=None):
        rows = [pd.DataFrame(runs).map(lambda run: run[figure]).mean() for runs in results.values()]
        table = pd.DataFrame(rows, names)
        return table[arguments.models].div(divisors or table["catboost"], axis=0)

    published = [protocol.published(arguments.folder, name) for name in names if is_published]
    losses = ratios("loss", published)
    summary = {"geometric mean": losses.apply(gmean), "below 1": (losses < 1).sum()}
    summary["worst"] = losses.max()
    if arguments.time:
        times = ratios("seconds")
        summary["time"] = times.apply(gmean)
        losses = losses.join(times.add_suffix(", time"))
    print(pd.concat([losses, pd.DataFrame(summary).T]).round(3).to_string())


if __name__ == "__main__":
    main()

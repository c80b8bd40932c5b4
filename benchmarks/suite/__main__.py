"""Loss over default CatBoost's, set by set.

    python -m benchmarks.suite DATA_FOLDER [MODEL ...] [--group suite] [--seed 0] [--time]

Losses are cached. With --time, CatBoost and the models are all fitted afresh, in turn on each set.
On TabArena's own split, the divisor is its published error for default CatBoost, a bag of eight.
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


def measure(arguments, name, models):
    whole = arguments.group == "large"
    split = protocol.split(arguments.folder, name, arguments.seed, whole)

    def run(model):
        start = time.perf_counter()
        predictions = MODELS[model](split, arguments.threads)
        return {"seconds": time.perf_counter() - start, "loss": split.loss(predictions)}

    label = f"{name} {arguments.seed}{' whole' * whole}"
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
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--time", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    models = ["catboost", *arguments.models]
    if arguments.time:
        warm_up(models, arguments.threads)
    names = protocol.names(arguments.folder, arguments.group)
    results = {name: measure(arguments, name, models) for name in names}

    def ratios(figure):
        table = pd.DataFrame(results).map(lambda result: result[figure]).T
        return table[arguments.models].div(table["catboost"], axis=0)

    losses = ratios("loss")
    if arguments.group == "tabarena" and arguments.seed == 0:
        bagged = [protocol.published(arguments.folder, name) for name in names]
        losses = losses.mul([results[name]["catboost"]["loss"] for name in names], axis=0)
        losses = losses.div(bagged, axis=0)
    summary = {"geometric mean": losses.apply(gmean), "below 1": (losses < 1).sum()}
    summary["worst"] = losses.max()
    if arguments.time:
        summary["time"] = ratios("seconds").apply(gmean)
    print(pd.concat([losses, pd.DataFrame(summary).T]).round(3).to_string())


if __name__ == "__main__":
    main()

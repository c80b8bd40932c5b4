"""The default model on dated tables, whose last quarter is the test.

    python -m benchmarks.future DATA_FOLDER [NAME ...] [--preset auto] [--parts told,untold,...]

The parts are:

- `told`: with `time=`. The test loss over default CatBoost's, which gets calendar columns; the
  share of test rows in the 80% intervals; and the pinball loss at 0.1, 0.5 and 0.9 over that of
  CatBoost's `MultiQuantile`.
- `untold`: the same without `time=`.
- `reordered` and `reseeded`: with `time=`, on the rows sorted newest first, and with another seed.
- `shuffled`: without `time=`, on a shuffled split. The coverage and the pinball loss with the
  "horizon" finisher, and the same model's without it.

Ratios are averaged geometrically. Times are CPU seconds on one thread. Settings were chosen on
forward splits of the training rows, and on the dated tables of `sweep`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import mgbdt
from benchmarks import datasets
from benchmarks.cache import cached
from benchmarks.suite.peers import as_text
from benchmarks.sweep import loss_of

LEVELS = np.array([0.1, 0.5, 0.9])
PARTS = ("told", "untold", "reordered", "reseeded", "shuffled")


def judge(quantiles, y):
    """The coverage of the outer quantiles, and the pinball loss of all."""
    errors = y.to_numpy()[:, None] - quantiles
    inside = (errors[:, 0] >= 0) & (errors[:, -1] <= 0)
    return float(inside.mean()), float(np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean())


def catboost_quantiles(X, y, is_train):
    from catboost import CatBoostRegressor

    X, names = as_text(X.astype(dict.fromkeys(X.select_dtypes("str"), "category")))
    loss = f"MultiQuantile:alpha={','.join(map(str, LEVELS))}"
    model = CatBoostRegressor(
        loss_function=loss, thread_count=1, verbose=False, allow_writing_files=False
    )
    model.fit(X[is_train], y[is_train], cat_features=names)
    return judge(model.predict(X[~is_train]), y[~is_train])


def measure(folder, entry, part, preset):
    X = pd.read_csv(folder / f"{entry['name']}.csv.gz", parse_dates=["date"])
    if part == "reordered":
        X = X.sort_values("date", ascending=False)
    y, is_train = X.pop("target"), (X.pop("split") == "train").to_numpy()
    if part == "shuffled":
        is_train = np.random.default_rng(0).permutation(is_train)
    kind = mgbdt.MGBDTClassifier if entry["classes"] else mgbdt.MGBDTRegressor
    role = None if part in ("untold", "shuffled") else "date"
    model = kind(preset, time=role, random_state=int(part == "reseeded"), n_jobs=1, verbose=False)
    start = time.process_time()
    model.fit(X[is_train], y[is_train])
    found, test = {"seconds": time.process_time() - start}, (X[~is_train], y[~is_train])
    if part != "shuffled":
        found["loss"] = loss_of(model, *test, entry["classes"]) / entry["catboost"]
    if entry["classes"] or part in ("reordered", "reseeded"):
        return found
    found["coverage"], pinball = judge(model.predict_quantiles(test[0], LEVELS), test[1])
    if part == "shuffled":
        for each in model.model_.parts:
            each.finishers[:] = [x for x in each.finishers if x.spec.kind != "horizon"]
        other = judge(model.predict_quantiles(test[0], LEVELS), test[1])
    else:
        other = cached(f"future {entry['name']}", lambda: catboost_quantiles(X, y, is_train))
    return found | {"pinball": pinball / other[1], "other's coverage": other[0]}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every table")
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--parts", default=",".join(PARTS))
    arguments = parser.parse_args()

    folder = arguments.folder / "time"
    index = datasets.index(folder)
    measure(folder, index["salaries"], "reseeded", arguments.preset)  # Load the kernels.
    for part in arguments.parts.split(","):
        if part not in PARTS:
            parser.error(f"The parts are {', '.join(PARTS)}.")
        names = arguments.names or index
        found = {name: measure(folder, index[name], part, arguments.preset) for name in names}
        table = pd.DataFrame(found).T
        table.loc["mean"] = [
            gmean(x.dropna()) if name in ("loss", "pinball") else x.mean()
            for name, x in table.items()
        ]
        print(f"{part}\n{table.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()

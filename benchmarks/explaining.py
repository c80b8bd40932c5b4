"""The time that `explain` takes beside CatBoost's, and its error against brute force.

python -m benchmarks.explaining DATA_FOLDER [time] [error] [--seed 0]

Times are CPU time on one thread for the default models of Adult, with shap already imported. The
error is the default regressor's on 6 test rows, against every coalition of 8 columns with the same
background.
"""

import argparse
import time
from itertools import product
from math import comb

import numpy as np

from benchmarks import datasets
from benchmarks.suite import ours, protocol
from benchmarks.suite.peers import _catboost_model, as_text

SETS = ["concrete", "abalone", "california_housing"]
N_COLUMNS, N_EXPLAINED = 8, 6


def seconds(function, *args, **kwargs):
    began = time.process_time()
    function(*args, **kwargs)
    return time.process_time() - began


def measure_time(folder):
    from catboost import Pool

    X, X_test, y, y_test = datasets.adult(folder)
    split = protocol.Split(True, X, X_test, y, y_test)
    model = ours.estimator(split, 1).fit(X, y)
    model.explain(X_test[:1], background=X[:8])  # Load the kernels, and shap.
    (text, names), text_test = as_text(X), as_text(X_test)[0]
    peer = _catboost_model(split, 1).fit(text, y, cat_features=names)

    def catboost(rows):
        pool = Pool(text_test[rows], cat_features=names)
        return peer.get_feature_importance(pool, type="ShapValues", thread_count=1)

    print("| model | the first row | each later row | 1,000 rows |")
    for name, explain in (
        ("mgbdt", lambda rows: model.explain(X_test[rows])),
        ("CatBoost", catboost),
    ):
        first, *later = (seconds(explain, slice(at, at + 1)) for at in range(12))
        many = seconds(explain, slice(1000))
        print(f"| {name} | {first:.3f} s | {np.mean(later):.3f} s | {many:.1f} s |")


def brute_force(model, rows, background):
    """Every coalition, against every background row."""
    masks = np.array(list(product([False, True], repeat=N_COLUMNS)))
    others = masks.sum(axis=1, keepdims=True) - masks
    shares = np.where(masks, 1, -1) / (N_COLUMNS * np.vectorize(comb)(N_COLUMNS - 1, others))
    for row in rows:
        mixed = np.where(masks[:, None], row, background).reshape(-1, N_COLUMNS)
        yield model.predict(model.schema_.restore(mixed)).reshape(len(masks), -1).mean(1) @ shares


def measure_error(folder, seed):
    for name in SETS:
        split = protocol.split(folder, name, seed)
        X, rows = split.X_train.iloc[:, :N_COLUMNS], split.X_test.iloc[:N_EXPLAINED, :N_COLUMNS]
        model = ours.estimator(split, 1).fit(X, split.y_train)
        found = model.explain(rows).values
        truth = np.array(
            list(brute_force(model, model.schema_.read(rows), model.model_.background))
        )
        print(f"| {name} | {np.abs(found - truth).mean() / np.abs(truth).mean():.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", default=["time", "error"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if "error" in options.parts:
        measure_error(options.folder, options.seed)
    if "time" in options.parts:
        measure_time(options.folder)


if __name__ == "__main__":
    main()

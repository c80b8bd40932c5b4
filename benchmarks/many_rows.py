"""Time and peak memory of "trees" on millions of rows, each in a fresh process.

    python -m benchmarks.many_rows [--rows 1000000 10000000]

The table is a pandas frame of 20 float32 columns, which the process holds before it starts. Times
are CPU seconds on one thread. LightGBM has the settings of `benchmarks.large`, and is there for its
memory, so it grows only 20 trees.
"""

import argparse
from time import process_time

import numpy as np
import pandas as pd

from benchmarks.backends import run
from benchmarks.backends_runs import measured


def make_table(n_rows):
    random = np.random.default_rng(0)
    x = random.standard_normal((20, n_rows), np.float32)
    y = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) + np.tanh(x[4] + x[5]) + (x[6] > 0) * x[7]
    y += random.standard_normal(n_rows, np.float32)
    return pd.DataFrame(x.T, copy=False).add_prefix("x"), y


def ours(X, y):
    import mgbdt

    model = mgbdt.MGBDTRegressor("trees", n_jobs=1, random_state=0, verbose=False).fit(X, y)
    return 10 * len(model.history_["train"])


def lightgbm(X, y):
    from lightgbm import LGBMRegressor

    cut = len(X) - len(X) // 10
    model = LGBMRegressor(n_estimators=20, num_leaves=127, learning_rate=0.05, n_jobs=1, verbose=-1)
    return model.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])]).n_estimators_


def measure(fit, n_rows):
    (X, y), n_trees = make_table(n_rows), []
    fit(X[:3000], y[:3000])  # Loads what it needs.
    began = process_time()
    result = measured(lambda: n_trees.append(fit(X, y)))
    return result | {"seconds": process_time() - began, "trees": n_trees[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**6, 10**7])
    for n_rows in parser.parse_args().rows:
        for fit in (ours, lightgbm):
            run(f"{fit.__name__}, {n_rows:,}", measure, fit, n_rows)

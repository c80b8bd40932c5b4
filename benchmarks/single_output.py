"""100 trees of depth 6 for one output, with binning, against XGBoost and LightGBM on one thread.

python -m benchmarks.single_output [ROWS]

Times are CPU seconds, and the error is held out.
"""

import sys
from time import process_time

import lightgbm
import numpy as np
import xgboost

from benchmarks.backends_runs import mixtures
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth

COLUMNS, TREES, DEPTH, BINS, RATE = 40, 100, 6, 255, 0.1


def native(X, y):
    growth = Growth(backend="native", rounds=TREES, max_depth=DEPTH, learning_rate=RATE)
    booster = Booster(growth, COLUMNS, 1)
    booster.grow(X, y[:, None], Rows(len(X)), None, Key(0))
    return lambda X: booster.predict(X)[:, 0]


def with_xgboost(X, y):
    settings = {"max_depth": DEPTH, "max_bin": BINS, "learning_rate": RATE, "n_jobs": 1}
    return xgboost.XGBRegressor(n_estimators=TREES, **settings).fit(X, y).predict


def with_lightgbm(X, y):
    settings = {"max_depth": DEPTH, "max_bin": BINS, "learning_rate": RATE, "num_threads": 1}
    settings |= {"num_leaves": 2**DEPTH, "verbosity": -1}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), TREES).predict


if __name__ == "__main__":
    X, X_test, Y, Y_test = mixtures(int(sys.argv[1]) if sys.argv[1:] else 300_000, COLUMNS)
    y = Y[:, 0].copy()
    for fit in (native, with_xgboost, with_lightgbm):
        fit(X[:100], y[:100])
        start = process_time()
        predict = fit(X, y)
        seconds = process_time() - start
        error = np.mean((predict(X_test[:50_000]) - Y_test[:50_000, 0]) ** 2)
        print(f"{fit.__name__:14} {seconds:.2f} s, squared error {error:.4f}", flush=True)

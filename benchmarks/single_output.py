"""100 trees of depth 6 for one output, with binning, against XGBoost and LightGBM.

    python -m benchmarks.single_output [--rows 300000 ...] [--threads 1 2] [--libraries NAME ...]

Every run has a fresh process, which holds the table before it starts. The error is held out.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.backends import run
from benchmarks.backends_runs import measured, mixtures
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import Growth

COLUMNS, TREES, DEPTH, BINS, RATE = 40, 100, 6, 255, 0.1
SETTINGS = {"max_depth": DEPTH, "max_bin": BINS, "learning_rate": RATE}


def native(X, y, threads):
    growth = Growth(backend="native", rounds=TREES, max_depth=DEPTH, learning_rate=RATE)
    booster = Booster(growth, COLUMNS, 1)
    with thread_budget(threads):
        booster.grow(X, y[:, None], Rows(len(X)), None, Key(0))
    return lambda X: booster.predict(X)[:, 0]


def xgboost(X, y, threads):
    from xgboost import XGBRegressor

    return XGBRegressor(n_estimators=TREES, n_jobs=threads, **SETTINGS).fit(X, y).predict


def lightgbm(X, y, threads):
    from lightgbm import Dataset, train

    settings = SETTINGS | {"num_leaves": 2**DEPTH, "num_threads": threads, "verbosity": -1}
    return train(settings, Dataset(X, y), TREES).predict


LIBRARIES = {fit.__name__: fit for fit in (native, xgboost, lightgbm)}


def write_table(path, n_rows):
    """To a file, as making it takes more memory than any of the fits."""
    X, X_test, Y, Y_test = mixtures(n_rows, COLUMNS)
    np.savez(path, X, Y[:, 0], X_test[:50_000], Y_test[:50_000, 0])
    return {"rows": n_rows}


def measure(library, path, threads):
    X, y, X_test, y_test = np.load(path).values()
    fit, fitted = LIBRARIES[library], []
    fit(X[:100], y[:100], threads)
    result = measured(lambda: fitted.append(fit(X, y, threads)))
    return result | {"squared error": np.mean((fitted[0](X_test) - y_test) ** 2)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[300_000])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--libraries", nargs="+", default=LIBRARIES, choices=LIBRARIES)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.npz")
        for n_rows in args.rows:
            run("table", write_table, path, n_rows)
            for threads in args.threads:
                for library in args.libraries:
                    run(f"{library}, {threads} threads", measure, library, path, threads)


if __name__ == "__main__":
    main()

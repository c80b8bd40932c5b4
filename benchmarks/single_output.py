"""100 trees of depth 6 through each library's scikit-learn estimator, from a pandas frame.

    python -m benchmarks.single_output [--rows 300000 ...] [--threads 1 2] [--libraries NAME ...]

Every tree sees all rows and all 40 columns, with the library's default bins, and nothing stops
early. Every run has a fresh process, which holds the table before it starts. The loss is held out:
squared error for the regressor, and log loss for the classifier, which predicts the target's sign.
"""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_squared_error

from benchmarks.backends import run
from benchmarks.backends_runs import measured, mixtures

COLUMNS, TREES, DEPTH = 40, 100, 6
RATE = 0.1
SETTINGS = {"max_depth": DEPTH, "learning_rate": RATE}


def ours(kind, threads):
    import mgbdt

    plain = {"crosses": False, "early_stopping": False, "column_fraction": 1, "random_state": 0}
    estimator = getattr(mgbdt, f"MGBDT{kind}")
    return estimator("trees", epochs=TREES // 10, n_jobs=threads, **plain, **SETTINGS)


def xgboost(kind, threads):
    import xgboost

    return getattr(xgboost, f"XGB{kind}")(n_estimators=TREES, n_jobs=threads, **SETTINGS)


def lightgbm(kind, threads):
    import lightgbm

    settings = SETTINGS | {"num_leaves": 2**DEPTH, "n_jobs": threads, "verbose": -1}
    return getattr(lightgbm, f"LGBM{kind}")(n_estimators=TREES, **settings)


LIBRARIES = {"mgbdt": ours, "xgboost": xgboost, "lightgbm": lightgbm}


def write_table(path, n_rows):
    """To a file, as making it takes more memory than any of the fits."""
    X, X_test, Y, Y_test = mixtures(n_rows, COLUMNS)
    np.savez(path, X, Y[:, 0], X_test[:50_000], Y_test[:50_000, 0])
    return {"rows": n_rows}


def measure(library, kind, path, threads):
    X, y, X_test, y_test = np.load(path).values()
    X, X_test = (pd.DataFrame(each, copy=False).add_prefix("x") for each in (X, X_test))
    y = y > 0 if kind == "Classifier" else y
    model = LIBRARIES[library](kind, threads).fit(X[:1000], y[:1000])  # Loads what it needs.
    result = measured(lambda: model.fit(X, y))
    if kind == "Classifier":
        return result | {"loss": log_loss(y_test > 0, model.predict_proba(X_test))}
    return result | {"loss": mean_squared_error(y_test, model.predict(X_test))}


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
            cases = product(["Regressor", "Classifier"], args.threads, args.libraries)
            for kind, threads, library in cases:
                run(f"{library} {kind}, {threads} threads", measure, library, kind, path, threads)


if __name__ == "__main__":
    main()

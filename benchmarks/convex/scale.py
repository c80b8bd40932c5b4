"""Each regularizer on 200,000 rows and 500 trees. Usage: numbers|classes [NAME...]."""

import resource
import sys
from time import process_time

import lightgbm
import numpy as np
from sklearn.datasets import make_friedman1

from mgbdt import regularize

SPECS = {
    "monotone": {"kind": "monotone", "columns": {0: 1, 3: 1}},
    "balance": "balance",
    "parity": "parity",
    "adapt": "adapt",
    "bounds": {"kind": "bounds", "lower": 0.05},
    "general": "general",
}


def main(task, *names):
    X, y = make_friedman1(200_000, n_features=20, noise=2, random_state=0)
    groups = np.digitize(X[:, 3] + np.random.default_rng(0).normal(0, 0.5, len(y)), [0, 0.5, 1])
    kind, moved = lightgbm.LGBMRegressor, y + 3 * X[:, 0] * X[:, 5]
    if task == "classes":
        kind, y, moved = lightgbm.LGBMClassifier, y > 15, moved > 15
    start = process_time()
    model = kind(n_estimators=500, n_jobs=1, verbose=-1).fit(X, y)
    training = process_time() - start
    print(f"training: {training:.1f} s", flush=True)
    for name in names or SPECS:
        given = {"groups": groups} if name in ("balance", "parity") else {}
        start = process_time()
        regularize(model, X, moved if name == "adapt" else y, SPECS[name], n_jobs=1, **given)
        ratio = (process_time() - start) / training
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{name}: {ratio:.2f} times training; peak so far {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

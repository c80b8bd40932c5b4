"""Error with the unlabelled rows over error without them. Usage: DATA_FOLDER [SEED].

The error is test RMSE, or for classes the root of the Brier score, over that of fully grown extra
trees on the labelled rows. Each figure is the mean of two splits of at most 3,000 rows.
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from sklearn.datasets import make_swiss_roll
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import train_test_split

from benchmarks.datasets import load
from mgbdt.semi_supervised import SemiSupervisedClassifier, SemiSupervisedRegressor

REGRESSION = (
    "concrete", "airfoil", "abalone", "power_plant", "wine_quality", "cpu_act",
    "california_housing", "bike_sharing",
)  # fmt: skip
CLASSES = ("pendigits", "optdigits", "phoneme")
SHARES = (0.02, 0.05, 0.1)
MAX_ROWS = 3000


def table(folder, name, seed):
    if name == "swiss_roll":
        X, y = make_swiss_roll(MAX_ROWS, noise=0.05, random_state=seed)
        return pd.DataFrame(X), y
    X, y = load(folder, name)
    rows = np.random.default_rng(seed).permutation(len(X))[:MAX_ROWS]
    return X.iloc[rows], pd.factorize(y)[0][rows] if name in CLASSES else y.to_numpy(float)[rows]


def ratio(X, y, share, seed, kind=SemiSupervisedRegressor, **params):
    """RMSE, or the root of the Brier score, over that of the ensemble on the labelled rows."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    n_labelled, is_class = round(share * len(y)), kind is SemiSupervisedClassifier
    hidden = np.where(np.arange(len(y)) < n_labelled, y, -1 if is_class else np.nan)

    def error(model):
        if not is_class:
            return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))
        probabilities = model.predict_proba(X_test)
        right = (probabilities * (model.classes_ == y_test[:, None])).sum(axis=1)
        return np.sqrt(np.mean((probabilities**2).sum(axis=1) - 2 * right + 1))

    # The default's leaves of five rows would make a weak baseline on so few.
    grown = ExtraTreesRegressor(100, max_features=0.3 if is_class else 1.0)
    alone = kind(params.get("ensemble", grown), random_state=seed).fit(
        X[:n_labelled], y[:n_labelled]
    )
    model = kind(random_state=seed, **params).fit(X, hidden)
    return error(model) / error(alone), model.used_unlabelled_


def main(folder, first_seed="0"):
    seeds = range(int(first_seed), int(first_seed) + 2)
    for name in ("swiss_roll", *REGRESSION, *CLASSES):
        start, cells = process_time(), []
        kind = SemiSupervisedClassifier if name in CLASSES else SemiSupervisedRegressor
        for share in SHARES:
            runs = [ratio(*table(folder, name, seed), share, seed, kind) for seed in seeds]
            ratios, used = np.transpose(runs)
            cells.append(f"{share:.0%}: {ratios.mean():.3f} (graph used {used.sum():.0f}/2)")
        print(f"{name:20}", *cells, f"{process_time() - start:.0f} s", sep="  ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

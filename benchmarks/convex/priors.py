"""Label-noise repair, and the price of bounds in the leaves. Usage: DATA_FOLDER [SEED].

A tenth of the labels move by two to four standard deviations, in concrete, airfoil, abalone,
power_plant and bike_sharing, each cut to 3,000 rows.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.metrics import average_precision_score, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.datasets import load
from mgbdt.convex import regularize

SETS = ("concrete", "airfoil", "abalone", "power_plant", "bike_sharing")
MODELS = {
    "extra trees": lambda: ExtraTreesRegressor(min_samples_leaf=3, random_state=0),
    "random forest": lambda: RandomForestRegressor(50, random_state=0),
    "boosting": lambda: HistGradientBoostingRegressor(random_state=0),
}


def split(folder, name, seed):
    X, y = load(folder, name)
    rows = np.random.default_rng(seed).permutation(len(X))[:3000]
    X, y = pd.get_dummies(X).to_numpy(float)[rows], y.to_numpy(float)[rows]
    return train_test_split(X, y, test_size=0.3, random_state=seed)


def label_noise(make, X, X_test, y, y_test, seed, spec="label_noise"):
    """A tenth of the labels move up or down by two to four standard deviations."""
    rng = np.random.default_rng(seed)
    wrong = rng.permutation(len(y)) < len(y) / 10
    noisy = y + wrong * rng.choice([-1, 1], len(y)) * rng.uniform(2, 4, len(y)) * y.std()
    model, clean = make().fit(X, noisy), make().fit(X, y)
    fixed = regularize(model, X, noisy, spec)
    return {
        "average precision": average_precision_score(wrong, abs(fixed.solution_.delta_y)),
        "RMSE ratio": ratio(fixed, model, X_test, y_test),
        "on clean labels": ratio(regularize(clean, X, y, spec), clean, X_test, y_test),
        "with bounds": ratio(bounded(clean, X, y), clean, X_test, y_test),
    }


def bounded(model, X, y):
    return regularize(
        model, X, y, {"kind": "bounds", "lower": y.min(), "upper": y.max(), "clip": False}
    )


def ratio(fixed, model, X, y):
    return root_mean_squared_error(y, fixed.predict(X)) / root_mean_squared_error(
        y, model.predict(X)
    )


def main(folder, seed="0"):
    for kind, make in MODELS.items():
        found = {
            name: label_noise(make, *split(folder, name, int(seed)), int(seed)) for name in SETS
        }
        table = pd.DataFrame(found).T
        table.loc["mean"] = table.mean()
        print(kind, table.round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

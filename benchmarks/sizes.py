"""Time and peak memory of default fits to awkwardly shaped tables, each in a fresh process.

python -m benchmarks.sizes
"""

import numpy as np
import pandas as pd

import mgbdt
from benchmarks.backends import run
from benchmarks.backends_runs import measured


def many_columns(random, n_rows=2000):
    X = random.standard_normal((n_rows, 20_000), np.float32)
    return X, X[:, 0] + X[:, 1] > 0


def many_levels(random, n_rows=300_000):
    levels = random.permutation(n_rows) % 100_000
    X = pd.DataFrame({"level": pd.Categorical(levels), "x": random.normal(size=n_rows)})
    return X, X["x"] + np.sin(levels) > 0


def many_classes(random, n_rows=10_000):
    y = np.arange(n_rows) % 1000
    return random.normal(size=(1000, 16))[y] + 0.5 * random.normal(size=(n_rows, 16)), y


def fit(make):
    X, y = make(np.random.default_rng(0))
    return measured(lambda: mgbdt.MGBDTClassifier(random_state=0).fit(X, y))


if __name__ == "__main__":
    for make in (many_columns, many_levels, many_classes):
        run(make.__name__, fit, make)

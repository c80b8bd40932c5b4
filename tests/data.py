"""Small made-up tables."""

import numpy as np

PRESETS = ("auto", "fast", "paper", "residual")


def numbers(n_rows, columns=4, noise=0.1):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + noise * random.normal(size=n_rows)


def classes(n_rows, columns=4):
    X = np.random.default_rng(0).normal(size=(n_rows, columns))
    return X, X[:, :3].argmax(axis=1)

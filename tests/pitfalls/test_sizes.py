"""Awkward shapes cost memory in proportion to the table. `benchmarks.sizes` runs whole fits."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from mgbdt import MGBDTClassifier


def many_columns(random):
    """A matrix of float32 for each pair of columns would take 144 MB."""
    X = random.standard_normal((60, 6000), np.float32)
    return X, X[:, 0] + X[:, 1] > 0


def many_levels(random):
    """An indicator for each level would take 960 MB."""
    levels = random.permutation(20_000) % 12_000
    X = pd.DataFrame({"level": pd.Categorical(levels), "x": random.normal(size=len(levels))})
    return X, X["x"] + np.sin(levels) > 0


def many_classes(random):
    """A matrix of second derivatives for each row would take 864 MB."""
    y = np.arange(1350) % 400
    return random.normal(size=(400, 16))[y] + 0.5 * random.normal(size=(len(y), 16)), y


@pytest.mark.parametrize("make", [many_columns, many_levels, many_classes])
def test_an_epoch_of_the_default_takes_under_125_megabytes(make):
    X, y = make(np.random.default_rng(0))
    model = MGBDTClassifier(epochs=1, cv=2, n_jobs=1, random_state=0)
    tracemalloc.start()
    try:
        chances = model.fit(X, y).predict_proba(X[:5])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert chances.shape == (5, len(np.unique(y)))
    assert peak < 125e6

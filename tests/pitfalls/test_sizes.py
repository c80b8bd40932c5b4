"""Awkward shapes cost memory in proportion to the table. `benchmarks.sizes` runs whole fits."""

import tracemalloc

import numpy as np
import pytest

from benchmarks import sizes
from mgbdt import MGBDTClassifier


@pytest.mark.parametrize(
    ("make", "n_rows"),
    [(sizes.many_columns, 100), (sizes.many_levels, 110_000), (sizes.many_classes, 2000)],
)
def test_an_epoch_of_the_default_takes_under_half_a_gigabyte(make, n_rows):
    X, y = make(np.random.default_rng(0), n_rows)
    model = MGBDTClassifier(epochs=1, cv=2, n_jobs=1, random_state=0)
    tracemalloc.start()
    try:
        chances = model.fit(X, y).predict_proba(X[:5])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert chances.shape == (5, len(np.unique(y)))
    assert peak < 5e8

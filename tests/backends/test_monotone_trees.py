"""Every backend's constrained trees are monotone for any input, and still fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from mgbdt.errors import SpecError
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt_backends.native import NativeBackend

LIBRARIES = [
    pytest.param(name, marks=getattr(pytest.mark, name))
    for name in ("xgboost", "lightgbm", "catboost")
]
SIGNS = (1, -1, 0, 1)


@pytest.fixture(params=["native", *LIBRARIES])
def backend(request):
    if request.param != "native":
        pytest.importorskip(request.param)
    return request.param


def grow(X, residuals, signs=SIGNS, weights=None, **settings):
    booster = Booster(Growth.parse(settings), X.shape[1], residuals.shape[1], signs=signs)
    booster.grow(X.astype(np.float32), residuals.astype(np.float32), Rows(len(X)), weights, Key(0))
    return booster.forest


def largest_fall(forest, X, column):
    """Over some rows, each with the column swept through every threshold and beyond."""
    sweep = np.unique([-np.inf, *forest.threshold[forest.feature == column], np.inf])
    rows = np.repeat(X, len(sweep), axis=0)
    rows[:, column] = np.tile(sweep, len(X))
    steps = np.diff(forest.predict(rows).reshape(len(X), len(sweep), -1), axis=1)
    return (-SIGNS[column] * steps).max()


@pytest.mark.parametrize("seed", range(6))
def test_no_input_breaks_a_constraint(backend, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 4)).round(1 + seed % 2)
    residuals = np.sin(2 * X @ random.normal(size=(4, 2))) + random.normal(size=(400, 2))
    X.flat[random.integers(X.size, size=200)] = random.choice([np.nan, np.inf, -np.inf], 200)
    settings = {
        "backend": backend,
        "weights": random.lognormal(0, seed / 2, 400).astype(np.float32),
        "max_depth": 2 + seed,
        "l2": seed % 3,
        "min_leaf_weight": 0.01,
        "row_fraction": 1 - seed % 2 / 3,
    }
    free = grow(X, residuals, signs=(), **settings)
    bound = grow(X, residuals, outputs_per_tree="all", **settings)
    for column in np.flatnonzero(SIGNS):
        assert largest_fall(bound, X[:100], column) <= 0 < largest_fall(free, X[:100], column)


def test_a_signal_that_obeys_the_constraints_is_learned(backend):
    X = np.random.default_rng(0).normal(size=(600, 4))
    y = X[:, :1] - X[:, 1:2] ** 3 / 4 + np.cos(2 * X[:, 2:3])
    forest = grow(X, y, backend=backend, rounds=40, learning_rate=0.3, max_depth=3)
    assert r2_score(y, forest.predict(X)) > 0.95


def test_leaves_below_a_constrained_split_stop_at_the_middle_of_its_sides():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    y = np.array([[0], [8], [12], [10]])  # The first split's sides have the means 4 and 11.
    forest = grow(X, y, (1, 0), backend="native", rounds=1, learning_rate=1, l2=0, max_depth=2)
    assert_allclose(forest.predict(X)[:, 0], [0, 7.5, 12, 10])


def test_a_backend_without_the_trait_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(NativeBackend, "traits", frozenset())
    with pytest.raises(SpecError, match="'native' backend can't keep monotone_constraints"):
        grow(np.ones((5, 4)), np.ones((5, 1)), backend="native")

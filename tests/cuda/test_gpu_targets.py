"""Wherever a target, a weight or a group is read, it may be a GPU array."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier

import mgbdt
from mgbdt.censored import from_cap, from_causes, from_survival

X = np.random.default_rng(0).normal(size=(120, 3))
NUMBERS, CLASSES, WEIGHTS = np.exp(X[:, 0]), 1 * (X[:, 0] > 0), 1.0 + np.arange(120) % 3
IS_KNOWN, GROUPS = np.arange(120) < 60, np.arange(120) % 4
TREES = ExtraTreesRegressor(3, min_samples_leaf=5, random_state=0)
SPEC = {"layers": [{"kind": "trees"}], "strategy": "gradient", "epochs": 2}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (mgbdt.MGBDTRegressor(spec=SPEC), NUMBERS),
        (mgbdt.MGBDTClassifier(spec=SPEC), CLASSES),
        (mgbdt.MGBDTClassifier(spec=SPEC), 1 * (X > 0)),
        (mgbdt.CensoredRegressor(TREES, cv=2), from_cap(NUMBERS, upper=2)),
        (mgbdt.SemiSupervisedRegressor(TREES, cv=2), np.where(IS_KNOWN, NUMBERS, np.nan)),
        (mgbdt.SemiSupervisedClassifier(TREES, cv=2), np.where(IS_KNOWN, CLASSES, -1)),
    ],
)
def test_fit_and_score(cupy, model, y):
    model, rows = clone(model).set_params(random_state=0, n_jobs=1), (X, y, WEIGHTS)
    expected = model.fit(*rows, groups=GROUPS).score(*rows)
    rows = list(map(cupy.asarray, rows))
    assert model.fit(*rows, groups=cupy.asarray(GROUPS)).score(*rows) == expected


@pytest.mark.parametrize(
    ("model", "y"), [(TREES, NUMBERS), (GradientBoostingClassifier(n_estimators=5), CLASSES)]
)
def test_regularize(cupy, model, y):
    model = clone(model).fit(X, y)

    def results(X, y, weights, groups):
        fixed = mgbdt.regularize(model, X, y, "balance", sample_weight=weights, groups=groups)
        return fixed.score(X, y, weights), fixed.report(X, y, weights, groups)

    rows = X, y, WEIGHTS, GROUPS
    assert results(*map(cupy.asarray, rows)) == results(*rows)


@pytest.mark.parametrize("helper", [from_survival, from_causes, from_cap])
def test_censored_targets(cupy, helper):
    assert_array_equal(helper(*map(cupy.asarray, (NUMBERS, CLASSES))), helper(NUMBERS, CLASSES))

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.metrics import average_precision_score

from mgbdt.convex import kernel_view, regularize
from mgbdt.errors import DataError, SpecError
from mgbdt.problems.tobit import noise_scale, truncated
from mgbdt.testing.harness import ConformanceError
from mgbdt.testing.regularizer import check_regularizer
from mgbdt_plugins.regularizers.general import General

BOUNDS = {"kind": "bounds", "lower": -1, "upper": 0.7}


@pytest.mark.parametrize(
    "spec",
    [
        *("general", "censored", "tobit", "semi_supervised", "label_noise"),
        *("balance", "parity", "adapt", {"kind": "monotone", "columns": {0: 1}}),
        *(BOUNDS, {**BOUNDS, "clip": False}),
    ],
)
def test_conformance(spec):
    check_regularizer(spec)


def test_conformance_catches_a_misshapen_statement():
    class Swapped(General):
        def state(self, sample):
            statement = super().state(sample)
            return replace(statement, delta_y=statement.delta_z)

    with pytest.raises(ConformanceError, match="delta_y must have"):
        check_regularizer(Swapped)


@pytest.mark.parametrize(("lower", "upper"), [(10, 18), (None, 12), (13, None), (40, 41)])
def test_bounds_hold_for_any_choice_of_leaves(table, model, unseen, lower, upper):
    fixed = regularize(
        model, *table, {"kind": "bounds", "lower": lower, "upper": upper, "clip": False}
    )
    trees = fixed.model_
    for extreme, limit, sign in ((np.minimum, lower, -1), (np.maximum, upper, 1)):
        if limit is not None:
            leaves = extreme.reduceat(trees.values, trees.leaf_offsets[:-1])
            assert sign * np.append(trees.base, leaves).cumsum()[-1] <= sign * limit
            assert (sign * fixed.predict(unseen) <= sign * limit).all()


def test_bounds_stay_near_the_clipped_model(table, forest, unseen):
    X = table[0]
    loose = regularize(
        forest, *table, {"kind": "bounds", "lower": -100, "upper": 100, "clip": False}
    )
    np.testing.assert_allclose(loose.predict(unseen), forest.predict(unseen), rtol=1e-6)
    tight = regularize(forest, *table, {"kind": "bounds", "lower": 8, "upper": 20, "clip": False})
    assert abs(tight.predict(X) - forest.predict(X).clip(8, 20)).mean() < 0.2


@pytest.mark.parametrize("bootstrap", [False, True])
def test_wrong_labels_are_found_and_repaired(model, bootstrap):
    X, truth = make_friedman1(1200, n_features=5, noise=0.5, random_state=1)
    wrong = np.arange(600) % 10 == 0
    y = truth[:600] + wrong * np.random.default_rng(0).choice([-15, 15], 600)
    noisy = RandomForestRegressor(30, random_state=0) if bootstrap else clone(model)
    fixed = regularize(noisy.fit(X[:600], y), X[:600], y, "label_noise")
    assert average_precision_score(wrong, abs(fixed.solution_.delta_y)) > 0.95
    assert wrong[fixed.suspects_[:50]].all()
    assert len(fixed.suspects_) < 180
    assert fixed.score(X[600:], truth[600:]) > noisy.score(X[600:], truth[600:])


def test_label_noise_needs_shared_leaves(table):
    with pytest.raises(SpecError, match="min_samples_leaf"):
        regularize(ExtraTreesRegressor(3).fit(*table), *table, "label_noise")


def test_tobit_equals_a_dense_minimisation(table):
    X, y = table[0][:60], table[1][:60]
    model = ExtraTreesRegressor(3, min_samples_leaf=8, random_state=0).fit(X, y)
    lower, upper = y.copy(), y.copy()
    lower[::4], upper[1::4], upper[2::4] = -np.inf, np.inf, y[2::4] + 3
    L, exact = kernel_view(model, X, y).L.toarray(), lower == upper

    def objective(dz):
        f = model.predict(X) + L @ dz
        inside = stats.norm.cdf(upper, f, 2) - stats.norm.cdf(lower, f, 2)
        return 0.3 * dz @ dz + ((f - y)[exact] ** 2).sum() - 8 * np.log(inside[~exact]).sum()

    found = regularize(model, X, np.c_[lower, upper], {"kind": "tobit", "sigma": 2}).solution_
    assert found.objective == pytest.approx(minimize(objective, np.zeros(L.shape[1])).fun, rel=1e-6)


def test_the_published_censored_problem_needs_an_uncensored_row(table, forest):
    X, y = table
    with pytest.raises(DataError, match="tobit"):
        regularize(forest, X, np.c_[y, y + 1], "censored")


def test_truncated_moments_are_scipys():
    lower, upper = np.array([-np.inf, -1, 0.5, 4, -9]), np.array([0.3, 2, np.inf, 4.5, -8])
    found = truncated(lower, upper)
    np.testing.assert_allclose(found[1:], stats.truncnorm.stats(lower, upper), rtol=1e-6)


@pytest.mark.parametrize("far", [40, 1e4, 1e9, 1e30])
def test_a_far_interval_pulls_the_right_way(far):
    lower, upper = np.array([far, far, -np.inf]), np.array([np.inf, 2 * far, -far])
    found = truncated(lower, upper)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found.mean, [far, far, -far], rtol=1e-3)
    assert (found.variance <= 1e-3).all()


def test_the_noise_scale_sees_through_censoring():
    noise = np.random.default_rng(0).normal(0, 3, 5000)
    sigma = noise_scale(
        np.minimum(noise, 0), np.where(noise > 0, np.inf, noise), np.ones(5000), 0.1
    )
    assert sigma == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_right_but_extreme_labels_are_left_alone(bootstrap):
    X, y = make_friedman1(1500, n_features=5, noise=0, random_state=1)
    y = np.exp(y / 8)
    model = ExtraTreesRegressor(30, min_samples_leaf=3, bootstrap=bootstrap, random_state=0)
    model.fit(X[:700], y[:700])

    def error(check):
        fixed = regularize(model, X[:700], y[:700], {"kind": "label_noise", "check": check})
        return np.std(fixed.predict(X[700:]) - y[700:]) / np.std(model.predict(X[700:]) - y[700:])

    assert error(True) < 1.01 < error(False)

"""Quantiles and intervals from an ordinary fit, against distributions that are known."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import mgbdt
from mgbdt import MGBDTRegressor
from mgbdt.errors import DataError, SpecError

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.uniform(-1, 1, (2, 1500, 3))
NOISE, NEW_NOISE = RANDOM.normal(size=(2, 1500))
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def spread(rows):
    return np.where(rows[:, 1] > 0, 2.0, 0.5)


Y, NEW_Y = 3 * X[:, 0] + spread(X) * NOISE, 3 * NEW[:, 0] + spread(NEW) * NEW_NOISE


def regressor(preset="fast", **settings):
    return MGBDTRegressor(preset, random_state=0, n_jobs=1, **settings)


def covered(interval, y):
    return (interval[:, 0] <= y) & (y <= interval[:, 1])


@pytest.fixture(scope="module")
def model():
    return regressor("auto").fit(X, Y)


def test_quantiles_follow_each_rows_own_spread(model):
    truth = 3 * NEW[:, :1] + np.outer(spread(NEW), norm.ppf(LEVELS))
    assert np.abs(model.predict_quantiles(NEW, LEVELS) - truth).mean() < 0.25
    inside = covered(model.predict_interval(NEW, coverage=0.8), NEW_Y)
    for side in (NEW[:, 1] > 0, NEW[:, 1] <= 0):
        assert inside[side].mean() == pytest.approx(0.8, abs=0.06)
    assert covered(model.predict_interval(NEW, 0.99), NEW_Y).mean() == pytest.approx(
        0.99, abs=0.009
    )


def test_quantiles_never_cross_in_any_order_or_far_from_the_training_rows(model):
    rows = np.where(
        RANDOM.random(NEW.shape) < 0.1, np.nan, NEW * 10 ** RANDOM.uniform(0, 9, (1500, 1))
    )
    levels = np.array([1e-9, *np.linspace(0.001, 0.999, 200), 1 - 1e-9])
    found = model.predict_quantiles(rows, levels)
    assert np.isfinite(found).all()
    assert (np.diff(found) >= 0).all()
    assert_array_equal(model.predict_quantiles(rows[:1], levels[::-1]), found[:1, ::-1])
    assert model.predict_interval(NEW[:0]).shape == (0, 2)


def test_a_saved_model_gives_the_same_quantiles(model, tmp_path):
    model.save(tmp_path / "m.mgbdt")
    assert_array_equal(
        mgbdt.load(tmp_path / "m.mgbdt").predict_interval(NEW), model.predict_interval(NEW)
    )


@pytest.mark.parametrize(
    ("preset", "fit"),
    [("fast", {}), ("residual", {}), ("fast", {"eval_set": (X[1000:], Y[1000:])})],
)
def test_any_held_out_rows_serve(preset, fit):
    rows = slice(1000 if fit else None)
    model = regressor(preset, epochs=15).fit(X[rows], Y[rows], **fit)
    assert covered(model.predict_interval(NEW), NEW_Y).mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("loss", ["squared", "tweedie"])
def test_a_target_that_is_mostly_zero_gets_zeros_and_no_negative_bound(loss):
    y = (NOISE > 0.8) * np.exp(X[:, 0] + NEW_NOISE / 2)
    model = regressor(loss=loss, cv=2).fit(X, y)
    found = model.predict_quantiles(NEW, [0.001, 0.5, 0.95])
    assert (found[:, :2] == 0).mean() > 0.99
    assert found.min() == 0
    assert np.mean(y <= model.predict_quantiles(X, [0.95])[:, 0]) > 0.92


def test_weights_decide_whose_errors_count():
    is_wild = np.arange(1500) % 2 == 0
    y = np.where(is_wild, 10, 1) * NOISE
    for weights, width in ((np.where(is_wild, 1e-4, 1), 1), (np.where(is_wild, 7.5, 0), 10)):
        found = regressor(cv=2).fit(X, y, weights).predict_interval(NEW).mean(axis=0)
        assert_allclose(found, width * norm.ppf([0.1, 0.9]), rtol=0.2)


def test_each_of_several_targets_has_its_own():
    found = (
        regressor(cv=2)
        .fit(X, np.column_stack([100 * NOISE, np.full(1500, 7)]))
        .predict_interval(NEW)
    )
    assert found.shape == (1500, 2, 2)
    assert_allclose(found[:, 0].mean(axis=0), 100 * norm.ppf([0.1, 0.9]), rtol=0.15)
    assert (found[:, 1] == 7).all()


def test_a_model_without_held_out_rows_refuses():
    old = mgbdt.load(Path(__file__).parents[1] / "storage/formats/1/residual.mgbdt")
    for model in (old, regressor("paper", epochs=1).fit(X, Y), regressor().fit(X[:9], Y[:9])):
        with pytest.raises(SpecError, match="held-out rows"):
            model.predict_interval(np.full((1, model.n_features_in_), np.nan))


@pytest.mark.parametrize("wrong", [0, 1, 80, -0.1, np.nan, "most"])
def test_a_level_lies_between_0_and_1(model, wrong):
    with pytest.raises(DataError, match=r"quantiles.* between 0 and 1"):
        model.predict_quantiles(NEW, [0.5, wrong])
    with pytest.raises(DataError, match=r"coverage.* between 0 and 1"):
        model.predict_interval(NEW, wrong)


def small_tables_coverage(preset, n_rows, n_seeds, levels):
    found = []
    for seed in range(n_seeds):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n_rows + 500, 3))
        y = 2 * X[:, 0] + random.normal(size=len(X))
        model = regressor(preset).fit(X[:n_rows], y[:n_rows])
        intervals = (model.predict_interval(X[n_rows:], level) for level in levels)
        found.append([covered(each, y[n_rows:]).mean() for each in intervals])
    return np.mean(found, axis=0)


@pytest.mark.parametrize(
    ("preset", "n_rows", "n_seeds"), [("auto", 30, 8), ("fast", 30, 20), ("fast", 60, 12)]
)
def test_intervals_from_a_few_rows_cover_what_they_promise(preset, n_rows, n_seeds):
    usual, wide = small_tables_coverage(preset, n_rows, n_seeds, [0.8, 0.95])
    assert 0.77 <= usual <= 0.9
    assert wide >= 0.91

"""Δy is right or refused, whatever a model's settings say."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone

from mgbdt.convex import kernel_view, regularize
from mgbdt.errors import SpecError

LABELS = {"kind": "general", "correct": "labels"}
BOOSTER = ensemble.GradientBoostingRegressor(n_estimators=20, learning_rate=0.2, random_state=0)


def assert_exact(model, X, y, weights=None):
    view = kernel_view(model, X, y, weights)
    np.testing.assert_allclose(view.base + view.K @ (y - view.base), model.predict(X), rtol=2e-5)


def assert_leaves_only(model, X, y):
    for spec in (LABELS, "label_noise"):
        with pytest.raises(SpecError, match=r"Δy.*correct='leaves'"):
            regularize(model, X, y, spec)
    found = regularize(model, X, y).solution_
    assert found.delta_z.any()
    assert not found.delta_y.any()


@pytest.mark.parametrize(
    "unfitted",
    [
        clone(BOOSTER).set_params(loss="absolute_error"),
        clone(BOOSTER).set_params(subsample=0.5),
        ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.9, max_iter=10),
        ensemble.RandomForestRegressor(2, criterion="absolute_error", max_depth=3),
    ],
)
def test_other_leaves_have_no_delta_y(table, unfitted):
    assert_leaves_only(clone(unfitted).fit(*table), *table)


def test_a_booster_has_no_delta_y_on_other_rows(table, booster):
    assert_leaves_only(booster, table[0][:200], table[1][:200])


def test_labels_that_a_forest_never_saw_arent_repaired(table, forest):
    with pytest.raises(SpecError, match="that it was fitted on"):
        regularize(forest, table[0], table[1] + 20 * (np.arange(300) == 0), "label_noise")


def test_corrected_leaves_have_no_delta_y(table, model):
    assert_leaves_only(regularize(model, *table), *table)


def test_settings_changed_after_the_fit_dont_mislead(table):
    model = ensemble.HistGradientBoostingRegressor(max_iter=10, l2_regularization=7).fit(*table)
    assert_exact(model.set_params(learning_rate=0.5, l2_regularization=0), *table)
    median = ensemble.HistGradientBoostingRegressor("absolute_error", max_iter=10).fit(*table)
    assert_leaves_only(median.set_params(loss="squared_error"), *table)


@pytest.mark.xgboost
@pytest.mark.parametrize("settings", [{"reg_lambda": 0}, {"reg_lambda": 40}, {"subsample": 0.7}])
def test_an_xgboost_file_forgets_its_settings(table, settings, tmp_path):
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=20, learning_rate=0.05, n_jobs=1, **settings)
    model.fit(*table).save_model(tmp_path / "m.json")
    loaded = xgboost.XGBRegressor(n_jobs=1)
    loaded.load_model(tmp_path / "m.json")
    (assert_leaves_only if "subsample" in settings else assert_exact)(loaded, *table)


@pytest.mark.xgboost
@pytest.mark.parametrize(("unit", "shift"), [(1e6, 0), (1, 1e5)])
def test_float32_rounding_isnt_a_mismatch(table, unit, shift):
    X, y = table[0], unit * table[1] + shift
    model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=50, n_jobs=1).fit(X, y)
    assert_exact(model, X, y)


def test_splits_on_categories_keep_their_leaves_whole(table):
    X = pd.DataFrame({"x": table[0][:, 0], "kind": pd.Categorical(np.arange(300) % 7)})
    y = table[1] + 9 * (np.arange(300) % 7 % 2)
    assert_exact(ensemble.HistGradientBoostingRegressor(max_iter=10).fit(X, y), X, y)


def test_rows_without_weight_keep_the_bootstrap(table):
    weights = np.tile([0.0, 1.0, 4.0], 100)
    model = ensemble.RandomForestRegressor(5, random_state=0).fit(*table, weights)
    assert_exact(model, *table, weights)


def test_a_subsampled_booster_is_repaired_on_request(table):
    (X, truth), wrong = table, np.arange(300) % 10 == 0
    y = truth + wrong * np.resize([20, 20, -20], 300)
    model = clone(BOOSTER).set_params(subsample=0.8).fit(X, y)
    fixed = regularize(model, X, y, "label_noise", approximate=True)
    assert wrong[fixed.suspects_[:25]].all()
    assert 1 - fixed.score(X, truth) < 0.7 * (1 - model.score(X, truth))

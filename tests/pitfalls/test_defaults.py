"""Inputs that have broken similar libraries, from end to end through the default preset."""

import pickle
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.registry.manager import plugged_in
from mgbdt_backends.native import NativeBackend, NativeSpec
from tests.data import numbers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SMALL = {"epochs": 10, "cv": 2, "random_state": 0}


def test_scaled_targets_give_finite_losses_and_scaled_predictions():
    (X, y), factor = numbers(150), 1e6
    plain, scaled = (MGBDTRegressor(**SMALL).fit(X, y * by) for by in (1, factor))
    assert all(np.isfinite(losses).all() for losses in scaled.history_.values())
    assert_allclose(scaled.predict(X) / factor, plain.predict(X), atol=1e-3)


def test_labels_100_to_109_come_back():
    y = np.tile(np.arange(100, 110), 20)
    X = y[:, None] + np.random.default_rng(0).uniform(0, 0.1, (200, 1))
    assert_array_equal(MGBDTClassifier(**SMALL).fit(X, y).predict(X), y)


def test_nullable_columns_are_numbers_with_gaps():
    counts, flags = [1, 2, None, 4, 7] * 24, [True, None, False] * 40
    nullable = pd.DataFrame({"n": pd.array(counts, "Int64"), "b": pd.array(flags, "boolean")})
    plain, y = nullable.astype(float), nullable.isna().sum(axis=1) + np.arange(120) % 5
    first, second = (MGBDTRegressor(**SMALL).fit(X, y).predict(X) for X in (nullable, plain))
    assert_array_equal(first, second)
    assert np.corrcoef(first, y)[0, 1] > 0.9


def test_category_1_is_category_1_point_0():
    codes = np.arange(200) % 20
    X = pd.DataFrame({"code": codes, "x": numbers(200)[0][:, 0]})
    model = MGBDTRegressor(**SMALL, categorical=["code"]).fit(X, codes == 1)
    predictions = model.predict(X.astype(float))
    assert_array_equal(predictions, model.predict(X))
    assert predictions[codes == 1].min() > predictions[codes != 1].max()


def test_fitting_needs_no_writable_folder(tmp_path, monkeypatch, capfd):
    """Not even a superuser can write in a folder that is gone."""
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    X, y = numbers(150)
    assert MGBDTRegressor(**SMALL).fit(X, y).score(X, y) > 0.7
    assert capfd.readouterr() == ("", "")


def test_rows_that_appear_three_times_do_not_flatter_validation():
    X, noise = numbers(100)[0], np.random.default_rng(1).normal(size=100)
    model = MGBDTRegressor(cv=3, random_state=0).fit(np.tile(X, (3, 1)), np.tile(noise, 3))
    for name, losses in model.history_.items():
        assert len(losses) < 60
        assert "valid" not in name or min(losses) > 0.35  # Half the variance, by this loss.


class DampedSpec(NativeSpec):
    kind: Literal["damped"] = "damped"
    share: float = 1.0


class Damped(NativeBackend):
    spec_type = DampedSpec

    def boost(self, *args):
        trees = super().boost(*args)
        return trees.with_values(trees.values * self.spec.share)


class Plugin:
    @mgbdt.hookimpl
    def register_backends(self, register):
        register(Damped)


def test_grid_search_reaches_a_custom_backends_settings():
    X, y = numbers(150)
    grid = {"backend": [DampedSpec(share=0), DampedSpec(share=0.9)]}
    with plugged_in(Plugin()):
        search = GridSearchCV(MGBDTRegressor("residual", **SMALL), grid, cv=2).fit(X, y)
        copy = pickle.loads(pickle.dumps(search.best_estimator_))
        assert clone(copy).backend == DampedSpec(share=0.9)
        assert_array_equal(clone(copy).fit(X, y).predict(X), search.predict(X))
    stalled, moving = search.cv_results_["mean_test_score"]
    assert stalled < 0.05 < 0.4 < moving

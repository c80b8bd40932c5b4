"""Corrections keep what mgbdt's own models promise."""

from typing import Literal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRegressor, regularize
from mgbdt.errors import DataError, SpecError
from mgbdt.registry import plugged_in
from mgbdt.specs import LossSpec
from mgbdt_plugins.losses.squared import Squared
from tests.convex.libraries import GROUPS, TARGETS, X, answers, least_rise

TREES = {"layers": [{"kind": "trees", "start_rounds": 0}], "strategy": "gradient", "epochs": 4}


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("tweedie", MGBDTRegressor("fast")),
        ("counts", MGBDTRegressor("residual", loss="poisson")),
        ("binary", MGBDTClassifier("fast")),
        ("binary", MGBDTClassifier("paper")),
        ("classes", MGBDTClassifier("residual")),
    ],
)
def test_totals_balance_through_the_link_and_the_floor(task, model, tmp_path):
    y = TARGETS[task]
    model.set_params(epochs=5, random_state=0).fit(X, y)
    weights = 1 + (y > 0)
    fixed = regularize(model, X, y, "balance", groups=GROUPS, sample_weight=weights)
    fixed.save(tmp_path / "m")
    for each in (fixed, fixed.to_library(), mgbdt.load(tmp_path / "m")):
        predicted, north = answers(each, X), weights * (GROUPS == "north")
        assert predicted.min() >= 0
        wanted = y == y.max() if task in ("binary", "classes") else y
        assert north @ predicted[:, -1] == pytest.approx(north @ wanted, rel=1e-4)


@pytest.mark.parametrize("preset", ["paper", "residual"])
def test_monotone_constraints_are_kept(preset, tmp_path):
    model = MGBDTRegressor(preset, epochs=5, monotone_constraints={0: 1}, random_state=0)
    model.fit(X, TARGETS["numbers"]).save(tmp_path / "m")
    fixed = regularize(mgbdt.load(tmp_path / "m"), X, 5 * np.sin(4 * X[:, 0]))
    assert abs(fixed.predict(X) - model.predict(X)).mean() > 0.02
    assert least_rise(fixed, 0) >= -1e-6


def test_a_model_of_trees_becomes_monotone():
    model = MGBDTRegressor(spec=TREES, random_state=0).fit(X, TARGETS["numbers"])
    fixed = regularize(model, X, None, {"kind": "monotone", "columns": {1: 1}})
    assert least_rise(model, 1) < 0 <= least_rise(fixed, 1)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_bounds_clip_any_model_and_its_file(loss, tmp_path):
    model = MGBDTRegressor("fast", loss=loss, epochs=5, random_state=0).fit(X, TARGETS["counts"])
    before = model.predict(X)
    regularize(model, X, None, {"kind": "bounds", "upper": 1.2}).model_.save(tmp_path / "m")
    assert before.max() > 1.2
    assert_allclose(mgbdt.load(tmp_path / "m").predict(X), before.clip(max=1.2), rtol=1e-6)
    assert_array_equal(model.predict(X), before)


def test_a_link_that_isnt_declared_is_refused():
    class CubedSpec(LossSpec):
        kind: Literal["cubed"] = "cubed"

    class Cubed(Squared):
        spec_type = CubedSpec

        def link(self, scores, n_targets):
            return scores**3

    class Hooks:
        @mgbdt.hookimpl
        def register_losses(self, register):
            register(Cubed)

    with plugged_in(Hooks()):
        model = MGBDTRegressor(spec=TREES, loss="cubed").fit(X, TARGETS["numbers"])
        with pytest.raises(SpecError, match="'cubed' loss, whose link is 'custom'"):
            regularize(model, X, None, {"kind": "bounds", "upper": 1})


def test_a_model_with_an_offset_needs_one():
    y, offset = TARGETS["counts"], np.log(np.linspace(0.5, 2, 400))
    model = MGBDTRegressor(spec=TREES, loss="poisson", random_state=0).fit(X, y, offset=offset)
    fixed = regularize(model, X, 2 * y, "balance", offset=offset)
    for each in (fixed, fixed.to_library()):
        assert each.predict(X, offset=offset).sum() == pytest.approx(2 * y.sum(), rel=1e-4)
    with pytest.raises(DataError, match="fitted with an offset"):
        regularize(model, X, y, "balance")
    bounded = regularize(model, X, y, {"kind": "bounds", "upper": 2}, offset=offset)
    found = bounded.to_library().predict(X, offset=offset)
    assert found.max() == 2
    assert found == pytest.approx(bounded.predict(X, offset=offset), rel=1e-4)


def test_an_ensembles_constraints_are_refused_where_they_would_break():
    ensemble = ExtraTreesRegressor(3, monotonic_cst=[1, 0, 0])
    y = np.where(np.arange(400) < 100, TARGETS["numbers"], np.nan)
    with pytest.raises(SpecError, match="monotone constraints wouldn't hold"):
        mgbdt.SemiSupervisedRegressor(ensemble).fit(X[:, :3], y)

"""Convex regularisation of multi-layered models, and such models inside the estimators."""

import numpy as np
import pytest
from sklearn.datasets import make_moons, make_swiss_roll

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRegressor, regularize
from mgbdt.censored import from_cap
from mgbdt.convex import kernel_view
from mgbdt.errors import SpecError
from mgbdt_plugins.layers.blend import BlendLayer

TREES = {"kind": "trees", "width": 4, "outputs_per_tree": "all", "max_depth": 3}
SPEC = {"layers": [TREES, TREES, {"kind": "linear"}], "epochs": 8}
BOUNDS = {"kind": "bounds", "lower": 11, "upper": 16, "clip": False}


@pytest.fixture(scope="module")
def layered(table):
    return MGBDTRegressor(spec=SPEC, random_state=0).fit(*table)


@pytest.mark.parametrize("preset", ["auto", "residual", "paper"])
def test_delta_z_is_folded_into_the_top_trees(table, preset, tmp_path):
    X, y = table
    model = MGBDTRegressor(preset, epochs=5, random_state=0).fit(X, y)
    before = model.predict(X)
    fixed = regularize(model, X, y)
    expected = before + kernel_view(model, X, y).L @ fixed.solution_.delta_z
    np.testing.assert_allclose(fixed.predict(X), expected, atol=1e-3)
    np.testing.assert_array_equal(model.predict(X), before)
    assert not fixed.solution_.delta_y.any()
    assert fixed.model_.score(X, y) > model.score(X, y)
    fixed.save(tmp_path / "m")
    np.testing.assert_array_equal(mgbdt.load(tmp_path / "m").predict(X), fixed.predict(X))


def test_the_layers_below_are_frozen(table, layered):
    fixed = regularize(layered, *table).model_
    np.testing.assert_array_equal(
        fixed.layer_outputs(table[0], 0), layered.layer_outputs(table[0], 0)
    )


def test_bounds_hold_under_a_linear_head(table, layered, unseen):
    assert np.ptp(layered.predict(unseen)) > 6
    bounded = regularize(layered, *table, BOUNDS).predict(unseen)
    assert 11 <= bounded.min() < 12
    assert 15 < bounded.max() <= 16


def test_what_cant_be_promised_is_refused(table, layered):
    hybrid = MGBDTRegressor("fast", epochs=5, random_state=0).fit(*table)
    rising = {"kind": "monotone", "columns": {0: 1}}
    for spec in (BOUNDS, rising):
        with pytest.raises(SpecError, match=f"'{spec['kind']}' can't hold for every input"):
            regularize(hybrid, *table, spec)
    with pytest.raises(SpecError, match="features that were made from it"):
        regularize(layered, *table, rising)
    with pytest.raises(SpecError, match="needs Δy"):
        regularize(layered, *table, "label_noise")


def test_a_censored_model_takes_layers(table, tmp_path):
    X, y = table
    model = mgbdt.CensoredRegressor(MGBDTRegressor(spec=SPEC), cv=2, random_state=0)
    model.fit(X, from_cap(y, upper=18)).save(tmp_path / "m")
    assert model.solution_.delta_z.any()
    assert mgbdt.load(tmp_path / "m").score(X, y) == model.score(X, y) > 0.8


@pytest.mark.parametrize("space", ["features", "representation"])
def test_a_semi_supervised_model_takes_layers(space):
    X, angle = make_swiss_roll(600, random_state=0)
    y, template = np.where(np.arange(600) < 100, angle, np.nan), MGBDTRegressor(spec=SPEC)
    model = mgbdt.SemiSupervisedRegressor(template, form="published", space=space, random_state=0)
    alone = mgbdt.SemiSupervisedRegressor(template, random_state=0).fit(X[:100], y[:100])
    assert model.fit(X, y).score(X, y) > alone.score(X, y)


def test_a_semi_supervised_classifier_takes_layers():
    X, y = make_moons(400, noise=0.05, random_state=0)
    model = mgbdt.SemiSupervisedClassifier(MGBDTClassifier(spec=SPEC), random_state=0)
    assert model.fit(X, np.where(np.arange(400) < 30, y, -1)).score(X, y) > 0.95


def test_the_default_preset_works_as_an_ensemble():
    X, angle = make_swiss_roll(300, random_state=0)
    settings = {"epochs": 10, "cv": 2}
    censored = mgbdt.CensoredRegressor(MGBDTRegressor(**settings), cv=2, random_state=0)
    assert censored.fit(X, from_cap(angle, upper=12)).score(X, angle) > 0.85
    hidden = np.where(np.arange(300) < 100, np.digitize(angle, [8, 11]), -1)
    model = mgbdt.SemiSupervisedClassifier(
        MGBDTClassifier(**settings), form="published", space="representation", random_state=0
    )
    assert model.fit(X, hidden).score(X, np.digitize(angle, [8, 11])) > 0.9


def test_trees_that_the_head_ignores_are_left_alone(table, monkeypatch, tmp_path):
    X, y = table

    def ignore_trees(layer, target, key):
        layer.shares = np.float32([0, 1])

    monkeypatch.setattr(BlendLayer, "step", ignore_trees)
    branches = [
        {"name": kind, "layers": [kind], "strategy": "gradient", "epochs": 20}
        for kind in ("trees", "dense")
    ]
    model = MGBDTRegressor(spec={"branches": branches, "layers": ["blend"]}, random_state=0)
    with pytest.raises(SpecError, match="preset='residual'"):
        regularize(model.fit(X, y), X, y)
    censored = mgbdt.CensoredRegressor(model, cv=2, random_state=0).fit(X, from_cap(y, upper=18))
    censored.save(tmp_path / "m")
    assert mgbdt.load(tmp_path / "m").solution_ is None
    assert censored.score(X, y) > 0.75

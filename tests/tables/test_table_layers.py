"""A spec lists the table layers, so a user can see, change, remove or replace each."""

from types import SimpleNamespace
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import CrossFitting, Feature, TableLayer
from mgbdt.registry import plugged_in
from mgbdt.specs import TableLayerSpec
from mgbdt.testing import ConformanceError, check_table_layer
from mgbdt_plugins.layers.calendar import CalendarLayer

RANDOM = np.random.default_rng(0)
TOPICS = RANDOM.choice(["refund", "login"], 300)
X = pd.DataFrame(
    {
        "opened": pd.date_range("2024-01-01", periods=300, freq="7h"),
        "note": [f"please help with {each} number {at}" for at, each in enumerate(TOPICS)],
        "shop": RANDOM.choice(list("abcde"), 300),
    }
)
y = 4.0 * (X["opened"].dt.hour > 11) + 4 * (TOPICS == "refund") + 4 * (X["shop"] == "a")
TREES = {"layers": [{"kind": "trees", "max_depth": 3}], "epochs": 8}


def fit(features=None, **params):
    spec = TREES if features is None else TREES | {"features": features}
    return mgbdt.MGBDTRegressor(spec=spec, n_jobs=1, random_state=0, **params).fit(X, y)


def derived(model):
    return {feature.name for layer in model.schema_.layers for feature in layer.features}


class ShopMeanSpec(TableLayerSpec):
    kind: Literal["shop_mean"] = "shop_mean"
    column: int = 1


class ShopMean(TableLayer[ShopMeanSpec]):
    """The mean target of each value of one column."""

    spec_type = ShopMeanSpec
    traits = frozenset({"cells"})

    @property
    def features(self):
        return (Feature("shop mean", (self.spec.column,)),)

    def fit(self, table, rows):
        cells, found = table.cells(self.spec.column), np.zeros(len(rows.target))

        def means(train):
            shops, size = cells.indices[train], len(cells.values)
            return np.bincount(shops, rows.target[train], size) / (
                np.bincount(shops, None, size) + 1
            )

        for train, valid in self.splits(rows):
            found[valid] = means(train)[cells.indices[valid]]
        self.means = dict(zip(cells.values.tolist(), means(slice(None)).tolist(), strict=True))
        return found[:, None]

    def splits(self, rows):
        return CrossFitting(rows.find_groups(), np.random.default_rng(0)).splits(5)

    def read(self, table):
        cells = table.cells(self.spec.column)
        return cells.per_row(np.array([self.means.get(x, np.nan) for x in cells.values]))[:, None]

    def state(self):
        return {"means": self.means}

    def restore(self, state):
        self.means = state["means"]


PLUGIN = SimpleNamespace(register_features=mgbdt.hookimpl(lambda register: register(ShopMean)))


def test_a_preset_lists_them_and_a_spec_that_is_silent_gets_them():
    preset = mgbdt.MGBDTRegressor("residual", epochs=1, n_jobs=1).fit(X, y)
    for model in (preset, fit()):
        assert [each.kind for each in model.spec_.features] == ["calendar", "text"]
        assert {"opened hour", "note score"} <= derived(model)


def test_each_can_be_removed_or_given_settings():
    assert derived(fit(["text"])) == {"note score"}
    assert derived(fit([])) == set()
    assert "note score" not in derived(fit([{"kind": "text", "threshold": 100}]))
    daily = derived(fit([{"kind": "calendar", "cycles": ["day"]}]))
    assert daily == {"opened hour", "opened sine of day", "opened cosine of day"}


def test_text_that_no_layer_would_read_is_refused():
    with pytest.raises(DataError, match="can't learn from the text in 'note'"):
        fit(["calendar"], text=["note"])


def test_an_autoencoder_has_none_and_refuses_them():
    spec = {"layers": [{"kind": "trees", "width": 2}, "linear"], "epochs": 1}
    assert mgbdt.MGBDTAutoencoder(spec=spec, n_jobs=1).fit(X).spec_.features == ()
    with pytest.raises(SpecError, match="'calendar' layer learns from a target"):
        mgbdt.MGBDTAutoencoder(spec=spec | {"features": ["calendar"]}).fit(X)


def test_a_warm_start_keeps_them():
    model = fit(warm_start=True)
    before = derived(model)
    assert derived(model.set_params(epochs=10).fit(X, y)) == before
    with pytest.raises(SpecError, match="another shape"):
        model.set_params(epochs=12, spec=TREES | {"features": ["text"]}).fit(X, y)


def test_a_layer_from_outside_is_fitted_saved_summarised_and_explained(tmp_path):
    with plugged_in(PLUGIN):
        model = fit([{"kind": "shop_mean", "column": 2}, "calendar", "text"], epochs=30)
        model.save(tmp_path / "model")
        loaded = mgbdt.load(tmp_path / "model")
        assert_array_equal(loaded.predict(X), model.predict(X))
        assert "shop mean" in str(loaded.summary())
    assert model.score(X, y) > 0.95
    assert_array_equal(model.predict(X[:1]), model.predict(X)[:1])
    assert_allclose(model.feature_importances_[2], 0.24, atol=0.1)


def test_the_column_that_a_layer_reads_is_not_left_out():
    table = pd.DataFrame({"x": y.to_numpy()[::-1], "shop": X["shop"], "idle": X["shop"]})
    features = [{"kind": "shop_mean", "column": 1}]
    with plugged_in(PLUGIN):
        model = mgbdt.MGBDTRegressor("fast", features=features, n_jobs=1, random_state=0)
        model.fit(table, table["x"] + np.random.default_rng(1).normal(size=len(y)))
    assert model.schema_.ignored == (2,)


def test_an_exposure_is_excluded_and_a_layer_that_reads_it_is_refused():
    table, seen = X.assign(years=1.0 + y), []

    class Watches(ShopMean):
        def fit(self, table, rows):
            seen.append(table.excluded)
            return super().fit(table, rows)

    plugin = SimpleNamespace(register_features=mgbdt.hookimpl(lambda register: register(Watches)))
    spec = TREES | {"features": [{"kind": "shop_mean", "column": 3}]}
    with plugged_in(plugin), pytest.raises(SpecError, match=r"'shop_mean' .* column 'years'"):
        mgbdt.MGBDTRegressor(spec=spec, loss="poisson", exposure="years").fit(table, y)
    assert seen == [{3}]


def test_a_date_column_with_a_damaged_offset_is_refused():
    state = {"columns": [[0, "opened", np.nan, None]], "features": [[0, "hour", None]]}
    with pytest.raises(ValueError, match="impossible offset"):
        TableLayerSpec.parse("calendar").build().restore(state)


def test_a_layer_without_an_export_is_refused_by_name():
    pytest.importorskip("onnx")
    with plugged_in(PLUGIN), pytest.raises(SpecError, match="Can't export 'shop_mean'"):
        mgbdt.to_onnx(fit([{"kind": "shop_mean", "column": 2}], text=[]))


def test_the_kit_passes_a_layer_from_outside():
    check_table_layer(ShopMean)


class SeesItsOwnTarget(ShopMean):
    def splits(self, rows):
        return [(slice(None), slice(None))]


class SplitsGroups(ShopMean):
    def splits(self, rows):
        return CrossFitting(np.arange(len(rows.target)), np.random.default_rng(0)).splits(5)


class Forgets(ShopMean):
    def restore(self, state):
        self.means = {}


class ReadsItsBatch(ShopMean):
    def read(self, table):
        return super().read(table) + table.shape[0]


class IgnoresConstraints(CalendarLayer):
    def fit(self, table, rows):
        super().fit(type(table)(table.columns, table.cells), rows)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (SeesItsOwnTarget, "its own or its group's target"),
        (SplitsGroups, "its own or its group's target"),
        (Forgets, "must restore"),
        (ReadsItsBatch, "must not affect each other"),
        (IgnoresConstraints, "excluded column"),
    ],
)
def test_the_kit_catches_faults(layer, message):
    with pytest.raises(ConformanceError, match=message):
        check_table_layer(layer)


def test_the_features_parameter_takes_the_place_of_the_list():
    model = mgbdt.MGBDTRegressor("residual", epochs=1, features=["text"], n_jobs=1).fit(X, y)
    assert [each.kind for each in model.spec_.features] == ["text"]
    assert derived(model) == {"note score"}
    semi = mgbdt.SemiSupervisedRegressor(features=["text"], n_jobs=1, random_state=0)
    assert derived(semi.fit(X, y.mask(y.index % 4 == 0))) == {"note score"}

"""`explain`, against Shapley values that are found by trying every coalition."""

import pickle
import sys
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax

import mgbdt
from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import DataError, SpecError
from tests.data import PRESETS
from tests.tables.test_free_text import tickets

pd = pytest.importorskip("pandas")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 3)), columns=["a", "b", "c"])
X["b"] += X["a"]
X["kind"] = RANDOM.choice(["x", "y", "z"], 400)
Y = X["a"] * X["b"] + 2 * (X["kind"] == "x") * np.sign(X["c"]) + X["b"]
X.loc[::7, "c"] = np.nan
TREES = {"layers": ["trees"], "strategy": "gradient", "epochs": 10}


def fit(kind=MGBDTRegressor, y=Y, **settings):
    return kind(**{"epochs": 8, "random_state": 0, "n_jobs": 1} | settings).fit(X, y)


def brute_force(predict, rows, background):
    masks = np.array(list(product([False, True], repeat=rows.shape[1])))
    mixed = np.where(masks[:, None, None], rows.to_numpy()[:, None], background.to_numpy())
    table = pd.DataFrame(mixed.reshape(-1, rows.shape[1]), columns=rows.columns).astype(rows.dtypes)
    worth = predict(table).reshape(*mixed.shape[:3], -1).mean(axis=2)
    others, count = masks.sum(axis=1, keepdims=True) - masks, rows.shape[1]
    shares = np.where(masks, 1, -1) / (count * np.vectorize(comb)(count - 1, others))
    return np.einsum("mc,mro->rco", shares, worth).squeeze()


def totals(found):
    return found.base_values + found.values.sum(axis=1)


def error(found, truth):
    return np.abs(found - truth).mean() / np.abs(truth).mean()


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.mark.parametrize("preset", PRESETS)
def test_values_are_near_the_truth_and_add_up_to_the_prediction(preset):
    model = fit(preset=preset, epochs=4)
    found = model.explain(X[:10], background=X[-64:])
    assert error(found.values, brute_force(model.predict, X[:10], X[-64:])) < 0.05
    assert_allclose(totals(found), model.predict(X[:10]), atol=1e-4)
    assert_allclose(found.base_values, model.predict(X[-64:]).mean(), atol=1e-5)


@pytest.mark.parametrize("bagged", [False, True])
def test_a_sum_of_trees_is_explained_exactly(bagged):
    model = fit(spec=TREES, y=np.column_stack([Y, 50 - 9 * X["a"] * Y]), bagged=bagged)
    found = model.explain(X[:10], background=X[-30:], tolerance=9)
    assert error(found.values, brute_force(model.predict, X[:10], X[-30:])) < 1e-5


def test_the_kept_background_stands_for_the_training_rows_and_holds_none(model):
    assert error(model.explain(X[:10]).values, brute_force(model.predict, X[:10], X)) < 0.12
    kept, seen = model.model_.background[:, :3], model.schema_.read(X)[:, :3]
    assert np.mean((kept[:, None] == seen).all(axis=2).any(axis=1)) < 0.02


def test_weights_shape_the_background():
    model = MGBDTRegressor("fast", epochs=8, random_state=0).fit(X, X["a"], X["a"] > 0)
    assert model.explain(X[:1]).base_values == pytest.approx(X["a"][X["a"] > 0].mean(), abs=0.1)


def test_a_row_gets_the_same_values_alone_and_after_saving(model, tmp_path):
    model.save(tmp_path / "m.mgbdt")
    expected = model.explain(X[:9]).values[8:]
    for other in (mgbdt.load(tmp_path / "m.mgbdt"), pickle.loads(pickle.dumps(model))):
        assert_allclose(other.explain(X[8:9].to_dict("records")).values, expected, atol=1e-6)
    assert model.explain(X[:0]).values.shape == (0, 4)


def test_a_new_fit_is_explained_afresh():
    model = fit(preset="fast")
    model.explain(X[:1])
    assert_allclose(totals(model.fit(X, Y + 99).explain(X[:3])), model.predict(X[:3]), atol=1e-3)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_classes_add_up_to_their_logits(preset):
    two = fit(MGBDTClassifier, Y > 0, preset=preset, epochs=3)
    assert_allclose(totals(two.explain(X[:5])), logit(two.predict_proba(X[:5])[:, 1]), atol=1e-3)
    three = fit(MGBDTClassifier, pd.qcut(Y, 3, labels=list("pqr")), preset=preset, epochs=3)
    found = three.explain(X[:5])
    assert_allclose(softmax(totals(found), axis=1), three.predict_proba(X[:5]), atol=1e-5)
    assert list(found.output_names) == ["p", "q", "r"]


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_link_and_a_limit_are_explained_too(loss):
    model = fit(preset="fast", y=(Y - 1).clip(0), loss=loss)
    found, predicted = model.explain(X[:20], background=X[-64:]), model.predict(X[:20])
    assert_allclose(totals(found), predicted, atol=1e-4)
    assert error(found.values, brute_force(model.predict, X[:20], X[-64:])) < 0.07
    raw = totals(model.explain(X[:20], raw=True))
    assert_allclose(np.exp(raw) if loss == "poisson" else raw.clip(0), predicted, atol=1e-4)


def test_a_prediction_that_is_held_at_zero_adds_up():
    model = fit(spec=TREES, y=30 + 4 * X["a"].clip(-2, 2))
    model._task.limits[0] = 29  # As 0 would be, for a row far below the background's.
    rows = X.nsmallest(1, "a")
    assert model.predict(rows) == 29
    assert_allclose(totals(model.explain(rows, background=X[X["a"] > 1])), 29, atol=1e-4)


def test_dates_and_text_are_one_column_each():
    days = pd.date_range("2024-01-01", periods=400)
    words = RANDOM.choice(["good", "bad", "plain", "very", "item", "the", "box"], (400, 6))
    table = pd.DataFrame({"day": days, "review": list(map(" ".join, words)), "idle": 1.0})
    y = 3 * (days.day_of_week > 4) + (words == "good").sum(axis=1)
    model = MGBDTRegressor("fast", text=["review"], random_state=0).fit(table, y)
    found = model.explain(table[:20])
    assert list(found.feature_names) == ["day", "review", "idle"]
    assert_allclose(totals(found), model.predict(table[:20]), atol=1e-4)
    assert_allclose(found.values[:, 0], 3 * (days.day_of_week[:20] > 4) - 6 / 7, atol=0.5)
    assert_allclose(found.values[:, 2], 0, atol=1e-9)


def test_several_labels_each_add_up_to_their_logit():
    model = fit(MGBDTClassifier, np.column_stack([Y > 0, X["a"] > 1]) * 1, preset="fast", epochs=3)
    assert_allclose(totals(model.explain(X[:5])), logit(model.predict_proba(X[:5])), atol=1e-3)


def test_free_text_beside_a_column_that_the_model_ignores():
    table, y = tickets(200, 0)
    model = MGBDTClassifier("fast", epochs=5, random_state=0).fit(table, y)
    found = model.explain(table[:5])
    assert_allclose(softmax(totals(found), 1), model.predict_proba(table[:5]), atol=1e-5)
    assert np.abs(found.values).mean(axis=(0, 2)).argmax() == 1
    assert model.explain(table[:0]).values.shape == (0, 3, 3)


def test_a_model_of_format_1_is_explained():
    model = mgbdt.load(Path(__file__).parents[1] / "storage/formats/1/auto.mgbdt")
    rows = model.schema_.restore(model.schema_.quantiles[8:11])
    assert_allclose(softmax(totals(model.explain(rows)), 1), model.predict_proba(rows), atol=1e-5)


def test_the_result_drops_into_shaps_plots(model, monkeypatch):
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    found = model.explain(X[:12])
    assert_array_equal(found.data[:, 3], X["kind"][:12])
    shap.plots.beeswarm(found, show=False)
    shap.plots.bar(found, show=False)
    shap.plots.waterfall(found[1], show=False)
    shap.plots.scatter(found[:, "a"], show=False)
    pyplot.close("all")
    monkeypatch.setitem(sys.modules, "shap", None)
    assert_array_equal(model.explain(X[:12]).values, found.values)


def test_the_plot_of_a_row_runs_from_the_base_value_to_the_prediction(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    found = model.explain(X[:2].assign(kind=["x", "$y$"]))
    ax = mgbdt.plot.explanation(found, row=1, top=3)
    assert ax.patches[0].get_x() == pytest.approx(found.base_values[1])
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(found.values[1].sum())
    assert ax.get_yticklabels()[0].get_text() == "1 other column"
    labels = [each.get_text() for each in mgbdt.plot.explanation(found, row=1).get_yticklabels()]
    assert r"kind = \$y\$" in labels
    with pytest.raises(SpecError, match="rows 0 to 1"):
        mgbdt.plot.explanation(found, row=2)
    pyplot.close("all")


def test_wrong_arguments_are_named(model):
    with pytest.raises(DataError, match="background has 0 rows"):
        model.explain(X[:1], background=X[:0])
    with pytest.raises(SpecError, match="tolerance"):
        model.explain(X[:1], tolerance=0)


def test_the_columns_of_transform_are_named_after_their_branch(model):
    assert model.get_feature_names_out().tolist() == [each.name for each in model.spec_.branches]
    three = fit(MGBDTClassifier, pd.qcut(Y, 3, labels=list("pqr")), preset="fast", epochs=1)
    assert three.get_feature_names_out().tolist()[:4] == [
        "trees_0",
        "trees_1",
        "trees_2",
        "dense_0",
    ]

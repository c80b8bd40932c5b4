import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.data.background import make_background
from mgbdt.data.numbering import number_values
from mgbdt.data.tables import Schema
from mgbdt.errors import DataError, SpecError
from mgbdt.runtime import Key
from tests.data import numbers

X, y = numbers(600)


def regressor(**params):
    return mgbdt.MGBDTRegressor("trees", random_state=0, **params)


def test_an_epoch_is_ten_trees_and_two_classes_have_one_score():
    model = mgbdt.MGBDTClassifier("trees", epochs=3, early_stopping=False).fit(X, y > 0)
    forest = model.model_.chain.layers[-1].booster.forest
    assert (forest.n_trees, forest.n_outputs) == (30, 1)


def test_a_rare_class_starts_at_its_share_in_every_interface(tmp_path):
    is_rare = np.arange(len(y)) % 20 == 0
    model = mgbdt.MGBDTClassifier("trees", epochs=1, learning_rate=1e-4, random_state=0)
    chances = model.fit(X, is_rare).predict_proba(X)
    assert_allclose(chances[:, 1], 0.05, atol=0.005)
    model.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").predict_proba(X), chances)
    found = model.explain(X[:2])
    logits = np.log(chances[:2, 1] / chances[:2, 0])
    assert_allclose(found.values.sum(1) + found.base_values, logits, atol=1e-4)
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(mgbdt.to_onnx(model).SerializeToString())
    exported = session.run(["probabilities"], {"X": X})[0]
    assert_allclose(exported, chances, atol=1e-6)


def test_subjects_are_searched_for_only_if_rows_are_copied():
    noise = np.random.default_rng(1).normal(size=len(y))
    table = np.tile(X, (3, 1)), np.tile(noise, 3)
    assert "no search" in regressor(epochs=1).fit(X, noise).summary().sections["Folds"][0]
    assert "600 subjects recur" in regressor(epochs=1).fit(*table).summary().sections["Folds"][0]
    losses = regressor().fit(*table, groups=np.arange(1800) % 600).history_["valid"]
    assert min(losses) > 0.9 * losses[0]


def test_copied_rows_leave_the_intervals_honest():
    X, y = numbers(1600, noise=1)
    model = regressor().fit(X[:600].repeat(3, axis=0), y[:600].repeat(3))
    lower, upper = model.predict_interval(X[600:], 0.8).T
    assert 0.72 < np.mean((lower <= y[600:]) & (y[600:] <= upper)) < 0.9


def test_a_warm_start_on_other_rows_keeps_its_constant():
    model = regressor(epochs=4, crosses=False, early_stopping=False, warm_start=True)
    before = model.fit(X, y).predict(X)
    model.set_params(epochs=5, learning_rate=1e-6).fit(X[y > 0], y[y > 0])
    assert_allclose(model.predict(X), before, atol=1e-3)


def test_totals_match_under_a_log_link():
    counts = np.random.default_rng(1).poisson(np.exp(y))
    assert_allclose(regressor(loss="poisson").fit(X, counts).predict(X).sum(), counts.sum(), 1e-4)


def test_it_has_no_hidden_layer():
    with pytest.raises(SpecError, match="no hidden layer"):
        regressor(hidden=8).fit(X, y)
    with pytest.raises(SpecError, match="needs a hidden layer"):
        mgbdt.MGBDTAutoencoder("trees").fit(X)


@pytest.mark.parametrize("values", [[], [3, 0, 3, 7], [2, -1, 2], [5, 10**12], [0.5, 0.5, 1]])
def test_values_are_numbered_as_numpy_numbers_them(values):
    expected = np.unique(values, return_inverse=True, return_counts=True)
    for found, wanted in zip(number_values(np.array(values)), expected, strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_a_long_column_of_words_is_read_as_a_short_one(dtype):
    words = pd.DataFrame({"word": pd.Series(["b", None, "", "a", "b"] * 100, dtype=dtype)})
    schema = Schema.infer(words)
    assert schema.columns == Schema.infer(words[:50]).columns
    assert_array_equal(schema.read(words)[:5], schema.read(words[:5]))


def test_a_list_late_in_a_long_column_of_words_is_refused_by_name():
    with pytest.raises(DataError, match="'word' holds lists"):
        Schema.infer(pd.DataFrame({"word": ["a"] * 300 + [["b"]]}))


def test_the_background_of_a_large_table_follows_its_weights():
    values = np.arange(40_000, dtype=np.float32)
    background = make_background(values[:, None], 1 + 2.0 * (values < 20_000), None, Key(0))
    assert np.mean(background < 20_000) == pytest.approx(0.75, abs=0.01)

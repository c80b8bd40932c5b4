"""Inputs that have broken similar libraries."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mgbdt import MGBDTClassifier, MGBDTRegressor
from tests.data import PRESETS, classes, numbers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=[*PRESETS, "trees"])
def settings(request):
    return {"preset": request.param, "epochs": 12, "random_state": 0}


def test_predictions_scale_with_the_target(settings):
    X, y = numbers(100)
    plain = MGBDTRegressor(**settings).fit(X, y).predict(X)
    for factor in (2.0**-20, 2.0**600):
        scaled = MGBDTRegressor(**settings).fit(X, y * factor).predict(X)
        assert_allclose(scaled / factor, plain, rtol=1e-9)


@pytest.mark.parametrize("labels", [[100, 109], ["no", "yes"], [False, True], [-1.0, 2.0]])
@pytest.mark.parametrize("wrap", [np.array, pd.Series, lambda y: pd.Series(y, dtype="category")])
def test_the_same_labels_come_back(labels, wrap):
    X = np.arange(40.0)[:, None] % 2
    model = MGBDTClassifier("paper", hidden=(3,), epochs=9, random_state=0)
    predictions = model.fit(X, wrap(labels * 20)).predict(X).tolist()
    assert predictions == labels * 20
    assert type(predictions[0]) is type(labels[0])


def test_ten_rows_with_a_class_of_one(settings):
    X, y = np.arange(10.0)[:, None], ["c"] * 5 + ["a"] * 4 + ["b"]
    model = MGBDTClassifier(**settings).fit(X, y)
    chances = model.predict_proba(X)
    assert list(model.classes_) == ["a", "b", "c"]
    assert_allclose(chances.sum(axis=1), 1, atol=1e-6)
    assert chances[9, 1] > chances[0, 1]
    assert chances[0, 2] > chances[6, 2]


def test_constants_give_constant_predictions(settings):
    X, y = numbers(200)
    assert_array_equal(MGBDTRegressor(**settings).fit(X, np.full(200, 0.1)).predict(X), 0.1)
    assert set(MGBDTClassifier(**settings).fit(X, ["only"] * 200).predict(X)) == {"only"}
    blind = MGBDTRegressor(**settings).fit(np.ones_like(X), y).predict(X)
    assert_allclose(blind, blind[0], atol=1e-6)
    assert abs(blind[0] - y.mean()) < 0.3 * y.std()


def test_categories_match_by_value_and_a_new_one_is_a_gap(settings):
    frame = pd.DataFrame({"kind": pd.Categorical(list("abc") * 40)})
    model = MGBDTRegressor(**settings).fit(frame, [0, 10, 20] * 40)
    asked = model.predict(pd.DataFrame({"kind": pd.Categorical(["c", "d", None])}))
    assert_allclose(asked[0], model.predict(frame)[2], rtol=1e-5)
    assert_allclose(asked[1], asked[2], rtol=1e-5)
    assert asked[0] > 15


def test_inputs_are_never_changed_and_nothing_is_written(settings, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    arrays = [array.astype(np.float32) for array in (*numbers(80), np.arange(80.0))]
    for array in arrays:
        array.flags.writeable = False
    assert np.isfinite(MGBDTRegressor(**settings).fit(*arrays).predict(arrays[0])).all()
    assert list(tmp_path.iterdir()) == []
    assert capfd.readouterr() == ("", "")


def test_weights_follow_their_rows_into_the_inner_split(settings):
    X, y = numbers(600)
    is_junk = np.random.default_rng(1).random(600) < 0.5
    model = MGBDTRegressor(**settings, early_stopping=True)
    model.fit(X, np.where(is_junk, -y, y), sample_weight=np.where(is_junk, 1e-6, 1e6))
    assert model.score(X, y) > 0.6


def test_copies_of_rows_do_not_flatter_validation():
    X, _ = numbers(150)
    noise = np.random.default_rng(1).normal(size=150)
    model = MGBDTRegressor("residual", random_state=0).fit(np.tile(X, (3, 1)), np.tile(noise, 3))
    assert model.best_epoch_ < 20
    assert min(model.history_["valid"]) > 0.25


def test_a_small_lookup_table_is_learned_whole():
    X = np.tile((np.arange(16)[:, None] >> np.arange(4)) & 1, (12, 1))
    y = np.tile(np.random.default_rng(0).integers(2, size=16), 12)
    assert MGBDTClassifier(epochs=20, random_state=0).fit(X, y).score(X, y) == 1


def test_a_wild_value_gives_a_usual_prediction(settings):
    X, y = numbers(200)
    model = MGBDTRegressor(**settings).fit(X, y)
    for wild in (9999, -np.inf, np.inf, np.nan):
        assert np.abs(model.predict(np.where(np.eye(4), wild, 0))).max() < np.abs(y).max()


def test_gaps_and_infinities_in_training_carry_information(settings):
    X, y = classes(300)
    X[:, :3] = np.random.default_rng(1).normal(size=(300, 3))
    X[y == 0, 0], X[y == 1, 1] = np.nan, np.inf
    assert MGBDTClassifier(**settings).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93


def test_one_huge_target_overflows_nothing(settings):
    X, y = numbers(200)
    y[0] = 1e11
    assert np.abs(MGBDTRegressor(**settings).fit(X, y).predict(X)).max() < 2e11

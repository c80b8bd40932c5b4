"""Folds, groups, weights and targets of awkward shapes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

import mgbdt
from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import DataError, SpecError
from tests import data

every_preset = pytest.mark.parametrize("preset", ["auto", "fast", "residual"])


@every_preset
def test_a_time_series_is_learned_up_to_its_end(preset):
    X = np.column_stack([np.arange(700), np.random.default_rng(0).normal(size=700)])
    y = 3.0 * (X[:, 0] > 350) + X[:, 1]
    model = MGBDTRegressor(preset, cv=TimeSeriesSplit(3), epochs=30, random_state=0)
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


@pytest.mark.parametrize("classes", [[0, 1, 0, 1, 1, 0, 1, 0], [0, 1, 0, 1, 0, 2, 2, 0]])
def test_two_groups_leave_one_to_validate_on(classes):
    X, y, groups = data.numbers(80)[0], np.repeat(classes, 10), np.repeat([0, 1], 40)
    assert "valid" in MGBDTClassifier("fast", epochs=2).fit(X, y, groups=groups).history_


@every_preset
def test_one_huge_group_is_trained_on(preset):
    X, y = data.numbers(600)
    groups = np.maximum(np.arange(400) - 379, 0)
    model = MGBDTRegressor(preset, epochs=20, random_state=0).fit(X[:400], y[:400], groups=groups)
    assert model.score(X[400:], y[400:]) > 0.85


@pytest.mark.parametrize("cv", [TimeSeriesSplit(2), ShuffleSplit(2, random_state=0)])
def test_fit_transform_leaks_no_label_of_a_row_that_is_never_held_out(cv):
    X, y = data.numbers(600)[0], np.random.default_rng(1).integers(2, size=600)
    model = MGBDTClassifier(cv=cv, epochs=8, early_stopping=False, random_state=0)
    assert roc_auc_score(y, model.fit_transform(X, y)[:, 0]) < 0.58


def test_ids_do_not_give_away_the_order_of_sorted_rows():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1, 0, 1], 300)
    X = pd.DataFrame({"id": [f"u{at:04}" for at in range(1200)], "x": random.normal(2 * y)})
    model = MGBDTClassifier("fast", random_state=0).fit(X[:600], y[:600])
    assert log_loss(y[600:], model.predict_proba(X[600:])) < 0.45


def test_a_few_heavy_rows_leave_the_head_near_equal_shares():
    """Without the weights, the five shares add up to over 2."""
    X, y = data.classes(400)
    weights = np.where(np.arange(400) < 4, 1e4, 1)
    model = MGBDTClassifier(epochs=3, random_state=0).fit(X, y, sample_weight=weights)
    shares = model.model_.head.layers[0].shares
    assert shares == pytest.approx(0.2, abs=0.15)
    assert shares.sum() == pytest.approx(1, abs=0.2)


def test_one_member_is_one_member():
    assert len(MGBDTRegressor(bagged=False, epochs=1).fit(*data.numbers(60)).model_.members) == 1


def test_naming_the_default_loss_changes_nothing():
    X, y = data.numbers(80)
    plain, named = (
        MGBDTClassifier("fast", loss=loss, epochs=2, random_state=0).fit(X, y > 0).transform(X)
        for loss in (None, "cross_entropy")
    )
    assert_array_equal(plain, named)


def test_parameters_win_over_a_fitted_models_spec():
    X, y = data.numbers(60)
    spec, backend = (
        MGBDTRegressor("fast", epochs=1).fit(X, y).spec_,
        {"kind": "native", "sketch": 3},
    )
    trees = MGBDTRegressor(spec=spec, backend=backend, loss="absolute").fit(X, y).spec_.branches[0]
    assert (trees.loss.kind, trees.body[0].backend.sketch) == ("absolute", 3)


def test_mistakes_around_the_rows_are_named():
    X, y = data.numbers(60)
    durations, targets = pd.to_timedelta(pd.Series(y), "D"), pd.DataFrame({"a": y, "b": -y})
    for model in (MGBDTRegressor(), mgbdt.CensoredRegressor(), mgbdt.SemiSupervisedRegressor()):
        with pytest.raises(DataError, match="dates or durations"):
            model.fit(X, durations)
    with pytest.raises(DataError, match=r"eval_set's y has \['b', 'a'\]"):
        MGBDTRegressor().fit(X, targets, eval_set=(X, targets[["b", "a"]]))
    with pytest.raises(SpecError, match="rows that X doesn't have"):
        MGBDTRegressor(cv=[([0, 1], [99])]).fit(X, y)
    with pytest.raises(SpecError, match="list of functions"):
        MGBDTRegressor().fit(X, y, callbacks=print)


def test_anomaly_scores_ignore_a_missing_category_and_a_constants_units():
    X = pd.DataFrame(
        {"kind": list("abc") * 30, "x": np.sin(range(90)), "small": 1e-3, "large": 1e3}
    )
    model = MGBDTAutoencoder(epochs=2, random_state=0).fit(X)
    odd = X[:1].assign(kind=None, small=2e-3, large=2e3)
    assert model.reconstruction_error(odd)[0, [0, 2, 3]] == pytest.approx([0, 1, 1], abs=1e-5)

"""Reason codes name what counts against a row, and don't depend on the call or the batch."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import mgbdt
from mgbdt.errors import SpecError

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 3)), columns=["debt", "late", "income"]).assign(same=1)
RISK = 2 * X["debt"] + X["late"] - X["income"] + 0.3 * RANDOM.normal(size=400)
Y, NOISE = np.where(RISK > 0, "bad", "good"), RANDOM.normal(size=400)
CASES = pd.DataFrame([[1.5, 1, 1.5, 1], [-1, -1, -2, 1], [-1, -1, 1, 1]], columns=X.columns)
EXPECTED = [["debt", "late", None], ["income", None, None], [None, None, None]]
QUICK = {"epochs": 10, "n_jobs": 1, "random_state": 0}


@pytest.fixture(scope="module")
def model():
    return mgbdt.MGBDTClassifier("fast", **QUICK).fit(X, Y)


def test_only_adverse_columns_are_named_and_the_strongest_first(model):
    assert model.reason_codes(CASES, "bad", top=3).tolist() == EXPECTED
    assert model.reason_codes(CASES, "good", top=1).tolist() == [["income"], ["debt"], ["debt"]]
    assert model.reason_codes(CASES[:0], "bad").shape == (0, 4)


def test_a_background_sets_whom_a_row_is_compared_with(model):
    assert model.reason_codes(
        CASES[2:], "bad", background=CASES[2:].assign(late=-2.5)
    ).tolist() == [["late", None, None, None]]


def test_any_batch_and_a_saved_copy_give_the_same_reasons(model, tmp_path):
    whole = model.reason_codes(X[:60], "bad")
    model.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model").set_params(n_jobs=2)
    assert_array_equal(loaded.reason_codes(X[:60][::-1], "bad")[::-1], whole)
    assert_array_equal([model.reason_codes(X[at : at + 1], "bad")[0] for at in range(9)], whole[:9])


def test_a_regressor_takes_a_direction():
    model = mgbdt.MGBDTRegressor("fast", **QUICK).fit(X, -RISK)
    assert model.reason_codes(CASES, "low", top=3).tolist() == EXPECTED
    with pytest.raises(SpecError, match="'low', 'high'"):
        model.reason_codes(CASES, "bad")


def test_one_of_several_classes_is_compared_with_the_others():
    y = np.array(["a", "b", "c"])[X.to_numpy()[:, :3].argmax(axis=1)]
    model = mgbdt.MGBDTClassifier("fast", **QUICK).fit(X, y)
    rows = pd.DataFrame([[0, 2, 0, 1], [-2, 0, 1, 1]], columns=X.columns)
    assert model.reason_codes(rows, "b", top=1).tolist() == [["late"], ["debt"]]


@pytest.mark.parametrize("kind", [None, GradientBoostingClassifier, RandomForestClassifier])
def test_ruling_out_a_rare_third_class_is_no_strong_reason(kind):
    y = np.where(X["income"] > 1.2, "moved", np.where(X["debt"] + NOISE > 0, "bad", "good"))
    if kind is None:
        model = mgbdt.MGBDTClassifier("trees", **QUICK).fit(X, y)
    else:
        model = mgbdt.regularize(
            kind(n_estimators=20, max_depth=3, random_state=0).fit(X, y), X, y, "balance"
        )
        shares = np.unique(y, return_counts=True)[1] / len(y)
        assert_allclose(model.predict_proba(X).mean(axis=0), shares, atol=1e-5)
    rows = X[(X["income"] < 0) & (X["debt"] > 0.8)]
    assert np.mean(model.reason_codes(rows, "bad")[:, 0] == "debt") > 0.9
    assert model.reason_codes(rows[:0], "bad").shape == (0, 4)


def test_corrected_models_of_any_library_have_them(model):
    for each in (model, GradientBoostingClassifier(n_estimators=40, random_state=0).fit(X, Y)):
        fixed = mgbdt.regularize(each, X, Y, "balance", n_jobs=1)
        assert fixed.reason_codes(CASES, "bad", top=3).tolist() == EXPECTED


@pytest.mark.parametrize(
    ("given", "words"),
    [({"adverse": 1}, "'bad', 'good'"), ({"adverse": "bad", "top": 0}, "at least 1")],
)
def test_bad_arguments_are_named(model, given, words):
    with pytest.raises(SpecError, match=words):
        model.reason_codes(CASES, **given)

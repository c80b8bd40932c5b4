import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mgbdt import MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import DataError, DivergenceError, SpecError, TooLargeError
from tests.data import classes, numbers

X, Y = numbers(30)
TREES = {"kind": "trees", "width": 4}


def never(epoch):
    pytest.fail("Training started.")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "papr"}, "Did you mean 'paper'"),
        ({"backend": "natve"}, "Did you mean 'native'"),
        ({"backend": {"kind": "native", "skech": 3}}, "Did you mean 'sketch'"),
        ({"spec": {"layers": [{**TREES, "max_dept": 3}]}}, "layers.0.*Did you mean 'max_depth'"),
        ({"spec": {"layers": [{"width": 3}]}}, "layers.0.*'kind'"),
        ({"spec": {"layers": ["trees", "linear"]}}, "needs a width"),
        ({"spec": {"layers": [TREES]}}, "width 4, but the target needs 1"),
        ({"spec": {"layers": [TREES, "trees"], "strategy": "gradient"}}, "no gradient passes"),
        ({"spec": {"layers": [TREES, {"kind": "trees", "inverse": "identity"}]}}, "equal widths"),
        ({"spec": {"layers": ["trees"]}, "hidden": (3,)}, "leave out preset and hidden"),
        ({"preset": "residual", "hidden": (8, 4)}, "input's width, 8"),
        ({"hidden": (0,)}, "hidden.0.*greater than 0"),
        ({"max_depth": 40}, "max_depth.*12"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"loss": "cross_entropy"}, "not for the 'numbers' task.*squared"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"cv": 1}, "at least 2"),
    ],
)
def test_a_wrong_setting_is_named_before_training(settings, message):
    with pytest.raises(SpecError, match=message):
        MGBDTRegressor(**settings).fit(X, Y, callbacks=[never])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.where(np.arange(30) == 7, np.nan, Y)}, "NaN.*position 7"),
        ({"y": Y[:9]}, "X has 30 and y has 9"),
        ({"sample_weight": -np.ones(30)}, "negative"),
        ({"sample_weight": np.zeros(30)}, "zero"),
        ({"sample_weight": np.ones(3)}, "30 rows"),
        ({"groups": np.ones(30)}, "one group"),
        ({"groups": np.ones(3)}, "30 rows"),
        ({"eval_set": (X[:, :2], Y)}, "2 features"),
        ({"eval_set": (X, np.c_[Y, Y])}, "2 columns"),
        ({"eval_set": [(X, Y), (X, Y)]}, "one"),
    ],
)
def test_wrong_data_is_named_before_training(change, message):
    with pytest.raises(DataError, match=message):
        MGBDTRegressor().fit(**{"X": X, "y": Y, **change}, callbacks=[never])


@pytest.mark.parametrize(
    "y", [["a", None] * 15, pd.Series(["a", None] * 15), pd.Series([1, None] * 15, dtype="Int64")]
)
def test_a_missing_label_is_not_a_class(y):
    with pytest.raises(DataError, match="NaN"):
        MGBDTClassifier().fit(X, y)


def test_a_new_label_in_the_eval_set_is_named():
    with pytest.raises(DataError, match="'c'"):
        MGBDTClassifier().fit(X, ["a", "b"] * 15, eval_set=(X, ["a", "c"] * 15))


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(TooLargeError, match="GB"):
        MGBDTClassifier("paper", hidden=(10**10,)).fit(*classes(100))


def test_divergence_raises_and_the_earlier_fit_survives():
    model = MGBDTRegressor("paper", epochs=9).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(DivergenceError, match="head_rate"):
        model.set_params(head_rate=1e4).fit(X[:, :2], Y)
    assert_array_equal(model.predict(X), before)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mgbdt.errors import SpecError
from mgbdt.importing import as_forest, import_ensemble
from mgbdt.testing import check_importer

catboost = pytest.importorskip("catboost")
pytestmark = pytest.mark.catboost

SMALL = {"iterations": 8, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False}


def raw(model):
    return lambda X: model.predict(X, prediction_type="RawFormulaVal")


def regressor(**settings):
    return catboost.CatBoostRegressor(**SMALL | settings)


@pytest.mark.parametrize(
    ("settings", "is_least_squares", "has_identity_link"),
    [
        ({}, True, True),
        ({"l2_leaf_reg": 9, "learning_rate": 0.2, "nan_mode": "Max"}, True, True),
        ({"grow_policy": "Depthwise"}, True, True),
        ({"grow_policy": "Lossguide", "nan_mode": "Max"}, True, True),
        ({"boosting_type": "Ordered"}, True, True),
        ({"ignored_features": [0]}, True, True),
        ({"depth": 0}, True, True),
        ({"leaf_estimation_iterations": 3}, False, True),
        ({"model_shrink_rate": 0.1}, False, True),
        ({"loss_function": "Quantile:alpha=0.3"}, False, True),
        ({"loss_function": "Poisson", "learning_rate": 0.01}, False, False),
        ({"loss_function": "RMSEWithUncertainty"}, False, False),
    ],
    ids=str,
)
def test_regressors(numbers, refit_leaves, settings, is_least_squares, has_identity_link):
    X, y = numbers
    model = regressor(**settings).fit(X, y)
    check_importer("catboost", model, X, raw(model))
    ensemble = import_ensemble(model)
    assert ensemble.is_regressor
    assert ensemble.is_least_squares == is_least_squares
    assert ensemble.has_identity_link == has_identity_link
    if is_least_squares:
        assert_allclose(refit_leaves(ensemble, X, y), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_many_outputs(numbers, policy):
    X, y = numbers
    for model in (
        catboost.CatBoostClassifier(grow_policy=policy, **SMALL).fit(X, y > 10),
        catboost.CatBoostClassifier(grow_policy=policy, **SMALL).fit(X, np.digitize(y, [9.5, 12])),
        regressor(grow_policy=policy, loss_function="MultiRMSE").fit(X, np.c_[y, -y]),
    ):
        check_importer("catboost", model, X, raw(model))


def test_the_best_iteration_a_scale_and_a_bias(numbers):
    X, y = numbers
    model = regressor(iterations=99, learning_rate=1, early_stopping_rounds=3)
    model.fit(X[:200], y[:200], eval_set=(X[200:], y[200:])).set_scale_and_bias(0.5, [-4.0])
    assert as_forest(model).n_trees == model.best_iteration_ + 1 < 99
    check_importer("catboost", model, X, raw(model))


def test_a_sum_of_models(numbers):
    parts = [regressor(depth=depth).fit(*numbers) for depth in (2, 3)]
    model = catboost.sum_models(parts, [0.3, 0.7])
    check_importer("catboost", model, numbers[0], raw(model))
    assert not import_ensemble(model).is_least_squares


def test_columns_match_by_name(numbers):
    X = pd.DataFrame(numbers[0], columns=list("abcde"))
    model = regressor().fit(X, numbers[1])
    assert_allclose(as_forest(model).predict(X[list("edcba")])[:, 0], model.predict(X), atol=1e-5)


@pytest.mark.parametrize("one_hot", [1, 99])
def test_categories_are_refused(frame, one_hot):
    model = regressor(one_hot_max_size=one_hot, cat_features=["band"])
    with pytest.raises(SpecError, match="target statistics and hashed one-hot"):
        as_forest(model.fit(frame[0][["age", "band"]], frame[1]))

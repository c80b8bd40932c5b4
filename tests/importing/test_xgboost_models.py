import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from mgbdt.errors import DataError, SpecError
from mgbdt.importing import as_forest, import_ensemble
from mgbdt.testing import check_importer

xgboost = pytest.importorskip("xgboost")
pytestmark = pytest.mark.xgboost

VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))
SMALL = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1}


def margins(model):
    return lambda X: model.predict(X, output_margin=True)


def regressor(**settings):
    return xgboost.XGBRegressor(**SMALL | settings)


@pytest.mark.parametrize(
    ("settings", "is_least_squares", "has_identity_link"),
    [
        ({}, True, True),
        ({"base_score": -3.5, "reg_lambda": 9, "learning_rate": 0.2}, True, True),
        ({"tree_method": "exact", "gamma": 20, "max_depth": 7}, True, True),
        ({"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}, True, True),
        ({"gamma": 1e9}, True, True),
        ({"booster": "dart", "rate_drop": 0.5}, False, True),
        ({"num_parallel_tree": 3, "subsample": 0.7}, False, True),
        ({"reg_alpha": 1}, False, True),
        ({"objective": "reg:absoluteerror"}, False, True),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, False, True),
        ({"objective": "count:poisson"}, False, False),
        ({"objective": "reg:gamma"}, False, False),
        ({"objective": "survival:cox"}, False, False),
    ],
    ids=str,
)
def test_regressors(numbers, refit_leaves, settings, is_least_squares, has_identity_link):
    X, y = numbers
    model = regressor(**settings).fit(X, y)
    check_importer("xgboost", model, X, margins(model))
    ensemble = import_ensemble(model)
    assert ensemble.is_least_squares == is_least_squares
    assert ensemble.has_identity_link == has_identity_link
    if is_least_squares:
        assert_allclose(refit_leaves(ensemble, X, y), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_outputs(numbers, strategy, n_classes):
    X, y = numbers
    classes = np.digitize(y, [9.5, 12][: n_classes - 1])
    for model in (
        xgboost.XGBClassifier(multi_strategy=strategy, **SMALL).fit(X, classes),
        regressor(multi_strategy=strategy).fit(X, np.c_[y, classes]),
    ):
        check_importer("xgboost", model, X, margins(model))
        assert import_ensemble(model).is_regressor == isinstance(model, xgboost.XGBRegressor)


def test_an_estimator_stops_at_its_best_iteration_and_a_booster_does_not(numbers):
    X, y = numbers
    model = regressor(
        n_estimators=99, learning_rate=1, early_stopping_rounds=3, num_parallel_tree=2
    )
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    booster = model.get_booster()
    assert as_forest(model).n_trees == as_forest(booster).n_trees - 6
    check_importer("xgboost", model, X, margins(model))
    check_importer("xgboost", booster, X, booster.inplace_predict)


def test_a_number_that_stands_for_missing(numbers):
    X = np.nan_to_num(numbers[0], nan=-999)
    model = regressor(missing=-999).fit(X, numbers[1])
    check_importer("xgboost", model, X, margins(model), specials=(-999, np.nan))


def test_what_a_sparse_matrix_leaves_out_is_missing(numbers):
    X = sparse.csr_matrix(np.nan_to_num(numbers[0]))
    model = regressor().fit(X, numbers[1])
    assert_allclose(as_forest(model).predict(X)[:, 0], model.predict(X), atol=1e-5)


@pytest.mark.parametrize("one_hot", [1, 99])
def test_categories(frame, disguises, odd_codes, one_hot):
    X, y = frame
    model = regressor(enable_categorical=True, max_cat_to_onehot=one_hot).fit(X, y)
    forest = as_forest(model)
    assert_allclose(forest.predict(odd_codes)[:, 0], model.predict(odd_codes), atol=1e-5)
    if VERSION < (3, 1):  # It keeps no names of categories.
        with pytest.raises(DataError, match="no usable record"):
            forest.predict(X)
        return
    check_importer("xgboost", model, X, margins(model))
    for table in disguises:
        assert_allclose(forest.predict(table)[:, 0], model.predict(X), atol=1e-5)
    with pytest.raises(DataError, match="'band' had the category type"):
        forest.predict(X.astype({"band": int}))


def test_names_beyond_ascii_are_read_unless_xgboost_garbles_them():
    X = pd.DataFrame({"town": pd.Categorical(["éa", "b", "c"] * 9, ["éa", "b", "c"])})
    model = regressor(enable_categorical=True).fit(X, [0, 1, 2] * 9)
    if VERSION >= (3, 5):
        check_importer("xgboost", model, X, margins(model))
    else:
        with pytest.raises(DataError, match="'town' holds categories"):
            as_forest(model).predict(X)


def test_a_linear_booster_is_refused(numbers):
    with pytest.raises(SpecError, match="gblinear"):
        as_forest(xgboost.XGBRegressor(booster="gblinear", n_estimators=2).fit(*numbers))

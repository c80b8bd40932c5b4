"""Tables and splits that each library reads in a way of its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble, tree

from mgbdt.errors import DataError, SpecError
from mgbdt.importing import as_forest, import_ensemble

X = np.random.default_rng(0).normal(size=(200, 6))
Y = 5 * X[:, 1] + 3 * X[:, 4]


def catboost_regressor():
    return pytest.importorskip("catboost").CatBoostRegressor(
        iterations=3, depth=2, thread_count=1, verbose=0, allow_writing_files=False
    )


def assert_same(model, table):
    assert_allclose(as_forest(model).predict(table)[:, 0], model.predict(table), atol=1e-5)


@pytest.mark.catboost
@pytest.mark.parametrize("fitted_on", [np.asarray, pd.DataFrame])
def test_catboost_matches_numbered_columns_by_name_only_if_it_saw_a_frame(fitted_on):
    assert_same(catboost_regressor().fit(fitted_on(X), Y), pd.DataFrame(X).iloc[:, ::-1])


@pytest.mark.catboost
@pytest.mark.parametrize("fitted_on", [np.asarray, pd.DataFrame])
def test_catboost_without_its_unused_features(fitted_on):
    model = catboost_regressor().fit(fitted_on(X), Y)
    model.drop_unused_features()
    for table in (X, X[:, :5], pd.DataFrame(X), pd.DataFrame(X).iloc[:, ::-1]):
        assert_same(model, table)
    with pytest.raises(DataError, match="5 columns"):
        as_forest(model).predict(X[:, :2])


@pytest.mark.lightgbm
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_lightgbm_on_large_integers(form):
    lightgbm = pytest.importorskip("lightgbm")
    large = 2**30 + np.arange(600)[:, None] * 3
    settings = {"n_estimators": 5, "min_child_samples": 2, "n_jobs": 1, "verbose": -1}
    model = lightgbm.LGBMRegressor(**settings).fit(large.astype(float), np.sin(np.arange(600) / 9))
    assert_same(model.booster_, form(large))


@pytest.mark.xgboost
def test_xgboost_on_nested_columns():
    xgboost = pytest.importorskip("xgboost")
    frame = pd.DataFrame(X, columns=pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]]))
    assert_same(xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(frame, Y), frame)


@pytest.mark.xgboost
@pytest.mark.parametrize("kind", ["XGBRegressor", "Booster"])
def test_xgboosts_files_are_known_to_lack_their_constraints(kind, tmp_path):
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(X, Y)
    assert import_ensemble(model).monotone == {}
    model.save_model(tmp_path / "m.json")
    loaded = getattr(xgboost, kind)()
    loaded.load_model(tmp_path / "m.json")
    loaded.predict(xgboost.DMatrix(X) if kind == "Booster" else X)
    assert import_ensemble(loaded).monotone is None


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(max_depth=3),
        ensemble.ExtraTreesRegressor(2),
        ensemble.RandomForestRegressor(2),
        ensemble.GradientBoostingRegressor(n_estimators=2),
    ],
)
def test_scikit_learns_categorical_trees_are_refused(model):
    if "categorical_features" not in model.get_params():
        pytest.skip("needs scikit-learn 1.10")
    codes = np.c_[np.arange(200) % 5 * 10, X]
    model.set_params(categorical_features=[0]).fit(codes, codes[:, 0] % 20)
    with pytest.raises(SpecError, match="categorical_features"):
        as_forest(model)
    assert_same(model.set_params(categorical_features=None).fit(X, Y), X)

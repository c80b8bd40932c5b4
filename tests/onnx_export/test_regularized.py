import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

import mgbdt
from mgbdt.errors import SpecError
from mgbdt.onnx import to_onnx
from tests.data import numbers
from tests.onnx_export.running import assert_close, messy, run


def tables():
    """Training rows, their target and new rows, with the category type that the libraries want."""
    (train, y), (new, _) = messy(400, seed=0), messy(300, seed=1)
    kinds = {"count": float, "plan": "category", "town": "category"}
    train, new = (each.drop(columns=["paid", "floor"]).astype(kinds) for each in (train, new))
    return train, y, new


def check(ensemble, train, y, new, **options):
    y = 1e4 * y  # So that a sum in another order would show.
    fixed = mgbdt.regularize(ensemble.fit(train, y), train, y, n_jobs=1)
    assert np.abs(fixed.predict(train) - ensemble.predict(train).ravel()).max() > 10
    assert_close(run(fixed, new, **options)["prediction"], fixed.predict(new))
    return fixed


def test_a_forest_on_an_array():
    X, y = numbers(300)
    X[::7, 1] = np.nan
    check(ExtraTreesRegressor(10, min_samples_leaf=5, random_state=0), X[:150], y[:150], X[150:])


def test_trees_that_test_sets_of_categories():
    forest = check(HistGradientBoostingRegressor(max_iter=40, max_depth=3), *tables()).model_
    assert forest.n_leaves < len(forest.feature) + forest.n_trees


def test_rows_on_a_float64_threshold_keep_their_side():
    X, y = numbers(200, columns=2)
    ensemble = HistGradientBoostingRegressor(max_iter=5).fit(X, 1e4 * y)
    cuts = mgbdt.as_forest(ensemble).reader.cuts[0]
    edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), [-np.inf, np.inf, np.nan]])
    check(ensemble, X, y, np.column_stack([edges, X[: len(edges), 1]]))


@pytest.mark.xgboost
def test_xgboost_with_categories_and_a_number_for_gaps():
    xgboost = pytest.importorskip("xgboost")
    ensemble = xgboost.XGBRegressor(
        n_estimators=5, max_depth=3, enable_categorical=True, missing=2, n_jobs=1
    )
    train, y, new = tables()
    for frame in (train, new):  # XGBoost garbles categories that aren't ASCII.
        frame["plan"] = frame["plan"].cat.rename_categories({"größer": "large"})
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 1):  # It keeps no categories.
        train, new = (each.drop(columns=["plan", "town"]) for each in (train, new))
    check(ensemble, train, y, new)


@pytest.mark.lightgbm
def test_lightgbm_needs_an_example_to_place_its_categories():
    lightgbm = pytest.importorskip("lightgbm")
    ensemble = lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=5, verbose=-1, n_jobs=1)
    train, y, new = tables()
    fixed = check(ensemble, train, y, new, example=train[train.columns[::-1]])
    with pytest.raises(SpecError, match="example="):
        to_onnx(fixed)


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_a_regularized_multi_layered_model():
    train, y, new = tables()
    model = mgbdt.MGBDTRegressor("paper", hidden=(3, 3), epochs=2, random_state=0)
    check(model, train, y[:, None], new)

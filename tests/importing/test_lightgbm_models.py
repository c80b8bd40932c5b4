import numpy as np
import pytest
from numpy.testing import assert_allclose

from mgbdt.errors import DataError, SpecError
from mgbdt.importing import as_forest, import_ensemble
from mgbdt.testing import check_importer

lightgbm = pytest.importorskip("lightgbm")
pytestmark = pytest.mark.lightgbm

SMALL = {"n_estimators": 8, "min_child_samples": 3, "n_jobs": 1, "verbose": -1}
TINY = float(np.float32(1e-35))
SPECIALS = (np.nan, np.inf, -np.inf, TINY, -TINY, 2 * TINY, -2 * TINY, 1e-40, 1e39, -1e301)


def raw(model):
    return lambda X: model.predict(X, raw_score=True)


def regressor(**settings):
    return lightgbm.LGBMRegressor(**SMALL | settings)


@pytest.mark.parametrize(
    ("settings", "is_least_squares", "has_identity_link"),
    [
        ({}, True, True),
        ({"reg_lambda": 9, "learning_rate": 0.3}, True, True),
        ({"boost_from_average": False}, True, True),
        ({"zero_as_missing": True}, True, True),
        ({"use_missing": False}, True, True),
        ({"min_child_samples": 300}, True, True),
        ({"boosting_type": "dart", "drop_rate": 0.5}, False, True),
        ({"subsample": 0.5, "subsample_freq": 1}, False, True),
        ({"objective": "quantile"}, False, True),
        ({"objective": "poisson"}, False, False),
        ({"reg_sqrt": True}, False, False),
    ],
    ids=str,
)
def test_regressors(numbers, refit_leaves, settings, is_least_squares, has_identity_link):
    X, y = numbers
    model = regressor(**settings).fit(X, y)
    check_importer("lightgbm", model, X, raw(model), SPECIALS)
    ensemble = import_ensemble(model)
    assert ensemble.is_regressor
    assert ensemble.is_least_squares == is_least_squares
    assert ensemble.has_identity_link == has_identity_link
    if is_least_squares:
        assert_allclose(refit_leaves(ensemble, X, y), model.predict(X), atol=1e-4)


def test_a_random_forest_gives_the_mean_of_its_trees(numbers):
    model = regressor(boosting_type="rf", subsample=0.5, subsample_freq=1).fit(*numbers)
    check_importer("lightgbm", model, numbers[0], model.predict)
    assert import_ensemble(model).kind == "averaged"


@pytest.mark.parametrize("edges", [[10], [9.5, 12]])
def test_classifiers(numbers, edges):
    X, y = numbers
    model = lightgbm.LGBMClassifier(**SMALL).fit(X, np.digitize(y, edges))
    check_importer("lightgbm", model, X, raw(model))
    assert not import_ensemble(model).is_regressor


def test_the_best_iteration_and_a_model_file(numbers):
    X, y = numbers
    booster = lightgbm.train(
        {"learning_rate": 1, "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(X[:200], y[:200]),
        valid_sets=[lightgbm.Dataset(X[200:], y[200:])],
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    assert as_forest(booster).n_trees == booster.best_iteration < booster.num_trees()
    for model in (booster, lightgbm.Booster(model_str=booster.model_to_string())):
        check_importer("lightgbm", model, X, raw(booster))


def test_values_closer_than_float32_can_tell_apart():
    seconds = 1.7e9 + np.arange(200.0)[:, None]
    model = regressor().fit(seconds, np.sin(seconds[:, 0] / 9))
    check_importer("lightgbm", model, seconds, raw(model))


@pytest.mark.parametrize("one_hot", [1, 99])
def test_categories(frame, disguises, odd_codes, one_hot):
    X, y = frame
    model = regressor(max_cat_to_onehot=one_hot, min_data_per_group=5).fit(X, y)
    check_importer("lightgbm", model, X, raw(model))
    forest = as_forest(model)
    assert_allclose(forest.predict(odd_codes)[:, 0], model.booster_.predict(odd_codes), atol=1e-5)
    for table in disguises:
        assert_allclose(forest.predict(table)[:, 0], model.predict(X), atol=1e-5)
    unseen = X.assign(band=X["band"].cat.rename_categories({7: 8}))
    assert_allclose(forest.predict(unseen)[:, 0], model.predict(unseen), atol=1e-5)
    with pytest.raises(DataError, match="2 columns of category type"):
        forest.predict(X.astype({"band": int}))


def test_ordered_categories_are_read_as_their_codes(frame):
    X = frame[0].assign(band=frame[0]["band"].cat.as_ordered())
    model = regressor().fit(X, frame[1])
    check_importer("lightgbm", model, X, raw(model))


def test_linear_trees_are_refused(numbers):
    with pytest.raises(SpecError, match="linear_tree"):
        as_forest(regressor(linear_tree=True).fit(*numbers))

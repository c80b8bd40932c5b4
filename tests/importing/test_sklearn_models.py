import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from mgbdt.errors import SpecError
from mgbdt.importing import as_forest, import_ensemble
from mgbdt.testing import check_importer


def table_and_specials(model, X):
    """Only what the model itself takes."""
    if "Hist" in type(model).__name__:
        return X, (np.nan, np.inf, -np.inf)
    return (
        (X, (np.nan,)) if model.__sklearn_tags__().input_tags.allow_nan else (np.nan_to_num(X), ())
    )


@pytest.mark.parametrize(
    ("model", "is_least_squares"),
    [
        (tree.DecisionTreeRegressor(), True),
        (tree.ExtraTreeRegressor(max_leaf_nodes=20), True),
        (tree.DecisionTreeRegressor(ccp_alpha=1e9), True),
        (ensemble.RandomForestRegressor(5, min_samples_leaf=3), True),
        (ensemble.RandomForestRegressor(5, max_samples=0.5), True),
        (ensemble.RandomForestRegressor(2, criterion="absolute_error", max_depth=3), False),
        (ensemble.ExtraTreesRegressor(5, max_depth=8), True),
        (ensemble.GradientBoostingRegressor(n_estimators=8), True),
        (ensemble.GradientBoostingRegressor(n_estimators=8, init="zero"), True),
        (ensemble.GradientBoostingRegressor(n_estimators=8, loss="huber"), False),
        (ensemble.GradientBoostingRegressor(learning_rate=1, n_iter_no_change=2), False),
        (ensemble.HistGradientBoostingRegressor(max_iter=8, l2_regularization=5), True),
        (ensemble.HistGradientBoostingRegressor(max_iter=8, early_stopping=True), False),
    ],
    ids=str,
)
def test_regressors(numbers, refit_leaves, model, is_least_squares):
    X, specials = table_and_specials(model, numbers[0])
    model = clone(model).set_params(random_state=0).fit(X, numbers[1])
    check_importer("sklearn", model, X, model.predict, specials)
    imported = import_ensemble(model)
    assert imported.is_regressor
    assert imported.has_identity_link
    assert imported.is_least_squares == is_least_squares
    if is_least_squares:
        X, y = np.nan_to_num(X), numbers[1]  # Some releases route NaN differently while fitting.
        imported = import_ensemble(model.fit(X, y))
        assert_allclose(refit_leaves(imported, X, y), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("edges", [[10], [9.5, 12]])
@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(max_depth=4),
        ensemble.RandomForestClassifier(5, class_weight="balanced"),
        ensemble.ExtraTreesClassifier(5),
        ensemble.GradientBoostingClassifier(n_estimators=5),
        ensemble.HistGradientBoostingClassifier(max_iter=5),
    ],
    ids=str,
)
def test_classifiers(numbers, model, edges):
    X, specials = table_and_specials(model, numbers[0])
    model = clone(model).set_params(random_state=0).fit(X, np.digitize(numbers[1], edges))
    scores = getattr(model, "decision_function", model.predict_proba)
    check_importer("sklearn", model, X, scores, specials)


def test_many_targets(numbers):
    X, y = np.nan_to_num(numbers[0]), numbers[1]
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(X, np.c_[y, -y])
    check_importer("sklearn", model, X, model.predict, ())


def test_a_log_link(numbers):
    model = ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5).fit(*numbers)
    check_importer("sklearn", model, numbers[0], lambda X: np.log(model.predict(X)))
    assert not import_ensemble(model).has_identity_link


def test_float64_values_on_a_threshold_stay_on_their_side():
    X = np.arange(20.0)[:, None].repeat(5, axis=0) / 10
    model = ensemble.HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=1).fit(X, X[:, 0])
    thresholds = model._bin_mapper.bin_thresholds_[0][:, None]
    for table in (thresholds, np.nextafter(thresholds, 9)):
        assert_allclose(as_forest(model).predict(table)[:, 0], model.predict(table), atol=1e-6)


def test_categories_in_frames(frame, disguises):
    X, y = frame
    model = ensemble.HistGradientBoostingRegressor(max_iter=5).fit(X, y)
    check_importer("sklearn", model, X, model.predict)
    for table in disguises:
        assert_allclose(as_forest(model).predict(table)[:, 0], model.predict(X), atol=1e-5)


def test_categories_in_arrays(frame, odd_codes):
    X = frame[0].assign(town=3 * frame[0]["town"].cat.codes + 3).to_numpy(float)
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[1, 3])
    model.fit(X, frame[1])
    for table in (X, odd_codes[~np.isinf(odd_codes[:, 1])]):
        assert_allclose(as_forest(model).predict(table)[:, 0], model.predict(table), atol=1e-5)


def test_refusals(numbers):
    X, y = np.nan_to_num(numbers[0]), numbers[1]
    with pytest.raises(SpecError, match="init=Ridge"):
        as_forest(ensemble.GradientBoostingRegressor(n_estimators=2, init=Ridge()).fit(X, y))
    with pytest.raises(SpecError, match="several targets"):
        as_forest(tree.DecisionTreeClassifier().fit(X, np.c_[y > 9, y > 11]))
    with pytest.raises(SpecError, match=r"No importer reads a Ridge.*sklearn"):
        as_forest(Ridge().fit(X, y))
    with pytest.raises(NotFittedError):
        as_forest(ensemble.RandomForestRegressor())

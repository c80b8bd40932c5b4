import tracemalloc

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone

from mgbdt.convex import Expression, kernel_view, regularize

SKLEARN = {
    "extra trees": lambda: ensemble.ExtraTreesRegressor(10, min_samples_leaf=3, random_state=0),
    "bootstrap": lambda: ensemble.RandomForestRegressor(10, min_samples_leaf=2, random_state=0),
    "part bootstrap": lambda: ensemble.RandomForestRegressor(10, max_samples=0.5, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingRegressor(n_estimators=20),
    "histogram": lambda: ensemble.HistGradientBoostingRegressor(max_iter=20, l2_regularization=3),
}
OTHERS = {
    "xgboost": lambda library: library.XGBRegressor(n_estimators=20, n_jobs=1),
    "lightgbm": lambda library: library.LGBMRegressor(
        n_estimators=20, reg_lambda=2, n_jobs=1, verbose=-1
    ),
    "catboost": lambda library: library.CatBoostRegressor(
        iterations=20, bootstrap_type="No", thread_count=1, verbose=0, allow_writing_files=False
    ),
}


@pytest.fixture(
    params=[*SKLEARN, *(pytest.param(name, marks=getattr(pytest.mark, name)) for name in OTHERS)]
)
def unfitted(request):
    if request.param in SKLEARN:
        return SKLEARN[request.param]()
    return OTHERS[request.param](pytest.importorskip(request.param))


@pytest.mark.parametrize("weighted", [False, True])
def test_ky_is_the_models_prediction(table, unfitted, weighted):
    X, y = table
    weights = np.random.default_rng(0).uniform(0.2, 5, len(y)) if weighted else None
    model = unfitted.fit(X, y, sample_weight=weights)
    view = kernel_view(model, X, y, weights)
    np.testing.assert_allclose(view.base + view.K @ (y - view.base), model.predict(X), atol=3e-5)


def test_every_library_is_corrected_and_left_alone(table, unfitted):
    X, y = table
    model = unfitted.fit(X, y)
    before = model.predict(X)
    fixed = regularize(model, X, y)
    np.testing.assert_array_equal(model.predict(X), before)
    view, found = kernel_view(model, X, y), fixed.solution_
    expected = before + view.K @ found.delta_y + view.L @ found.delta_z
    np.testing.assert_allclose(fixed.predict(X), expected, atol=1e-4)
    assert fixed.score(X, y) > model.score(X, y)


def test_k_is_the_gram_matrix_of_phi(table, forest, unseen):
    X, y = table
    view = kernel_view(forest, X, y)
    np.testing.assert_allclose(view.K @ np.eye(len(y)), (view.L @ view.L.T).toarray(), atol=1e-12)
    np.testing.assert_allclose(view.features(unseen) @ (view.L.T @ y), forest.predict(unseen))


def test_the_adjoint_is_the_transpose(table, model):
    weights = np.linspace(0.1, 2, 300)
    K = kernel_view(clone(model).fit(*table, weights), *table, weights).K
    left, right = np.random.default_rng(0).standard_normal((2, 300))
    assert left @ (K @ right) == pytest.approx((K.T @ left) @ right)


def test_a_bootstrap_is_ignored_on_other_rows(table):
    X, y = table
    model = SKLEARN["bootstrap"]().fit(X, y)
    assert kernel_view(model, X, y).counts is not None
    assert kernel_view(model, X[::-1], y[::-1]).counts is None


def test_leaving_out_equals_dropping_the_row(table, forest):
    X, y = table
    others = kernel_view(forest, X, y).left_out(Expression.fixed(y))[0].constant
    for row in (0, 17):
        without = kernel_view(forest, X, y, np.arange(len(y)) != row)
        assert others[row] == pytest.approx((without.K @ y)[row])


def test_no_square_matrix_is_formed(model):
    X = np.random.default_rng(0).random((20_000, 5))
    tracemalloc.start()
    regularize(model, X, X[:, 0], solver={"kind": "native", "tolerance": 1e-2})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 4

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor

CONIC = [
    pytest.param(name, marks=getattr(pytest.mark, name))
    for name in ("scs", "osqp", "ecos", "clarabel")
]


@pytest.fixture(params=CONIC)
def conic(request):
    pytest.importorskip(request.param)
    return request.param


@pytest.fixture(params=["native", *CONIC])
def solver(request):
    if request.param != "native":
        pytest.importorskip(request.param)
    return request.param


@pytest.fixture(scope="session")
def case():
    """A forest fitted on the first 60 of 90 rows, among which are duplicates."""
    X, y = make_friedman1(90, n_features=5, noise=1, random_state=0)
    X[1:6] = X[0]
    X = X.astype(np.float32)
    model = ExtraTreesRegressor(5, min_samples_leaf=4, random_state=0).fit(X[:60], y[:60])
    return SimpleNamespace(model=model, X=X[:60], y=y[:60], X_more=X[60:], y_more=y[60:])

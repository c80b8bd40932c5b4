import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor


@pytest.fixture(scope="session")
def table():
    X, y = make_friedman1(300, n_features=5, noise=1, random_state=0)
    X.flags.writeable = y.flags.writeable = False
    return X, y


@pytest.fixture(scope="session")
def forest(table):
    return ExtraTreesRegressor(20, min_samples_leaf=5, random_state=0).fit(*table)


@pytest.fixture(scope="session")
def booster(table):
    return GradientBoostingRegressor(n_estimators=30, learning_rate=0.3, random_state=0).fit(*table)


@pytest.fixture(params=["forest", "booster"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def unseen():
    return np.random.default_rng(1).uniform(-1, 2, (3000, 5))

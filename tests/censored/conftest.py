from types import SimpleNamespace

import numpy as np
import pytest

from mgbdt.censored import CensoredRegressor, from_survival


@pytest.fixture(scope="session")
def lives():
    """Log-normal times whose spread grows with the second column; about a third are censored."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 3))
    median, sigma = np.exp(2 + X[:, 0]), np.where(X[:, 1] > 0, 0.6, 0.15)
    truth = median * np.exp(sigma * rng.standard_normal(3000))
    limit = rng.exponential(25, 3000)
    y = from_survival(np.minimum(truth, limit), truth <= limit)
    return SimpleNamespace(X=X, y=y, truth=truth, median=median)


@pytest.fixture(scope="session")
def fitted(lives):
    return CensoredRegressor(random_state=0).fit(lives.X[:1500], lives.y[:1500])

import numpy as np
import pandas as pd
import pytest

import mgbdt

START, DAY = pd.Timestamp("2024-01-01"), pd.Timedelta("1D")
POOLS_ONLY = [{"kind": "history", "max_features": 8, "trees": False}]


def make_shop(n_customers=150, seed=0):
    """Snapshots of customers, their orders, and as the target their spend in the last 28 days."""
    random = np.random.default_rng(seed)
    size = 20 * n_customers
    orders = pd.DataFrame(
        {
            "customer": random.integers(n_customers, size=size),
            "placed": START + random.integers(240, size=size) * DAY,
            "spend": random.gamma(2, 10, size).round(2),
            "noise": random.normal(size=size),
            "channel": random.choice(["web", "shop", "phone"], size),
        }
    )
    X = pd.DataFrame(
        {
            "customer": np.tile(np.arange(n_customers), 4),
            "date": START + np.repeat([90, 120, 150, 180], n_customers) * DAY,
            "channel": random.choice(["web", "shop"], 4 * n_customers),
        }
    )
    pairs = X.reset_index().merge(orders, on="customer")
    recent = pairs[(pairs.placed < pairs.date) & (pairs.placed >= pairs.date - 28 * DAY)]
    return X, recent.groupby("index").spend.sum().reindex(X.index, fill_value=0), orders


def fit_shop(X, y, orders, delay=None, kind=mgbdt.MGBDTRegressor, **params):
    related = {"orders": mgbdt.Related(orders, on="customer", time="placed", delay=delay)}
    params = {"time": "date", "random_state": 0, "n_jobs": 1, "epochs": 8} | params
    params.setdefault("features", [{"kind": "history", "max_features": 16}])
    return kind("trees", related=related, **params).fit(X, y)


@pytest.fixture(scope="session")
def shop():
    return make_shop()


@pytest.fixture(scope="session")
def model(shop):
    return fit_shop(*shop)

"""Columns and weights that only look suspect. The default must use them as they are."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss, root_mean_squared_error

import mgbdt

FAST = {"preset": "fast", "n_jobs": 1, "random_state": 0}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("preset", ["fast", "residual"])
def test_an_income_by_which_the_rows_are_sorted_is_used(random, preset):
    income = random.permutation(np.arange(20_000, 120_000, 50))
    X = pd.DataFrame({"income": income, "age": income // 3000 + random.integers(20, size=2000)})
    tax, order = 0.3 * X["income"] + X["age"], np.argsort(income[:1500])
    model = mgbdt.MGBDTRegressor(**FAST | {"preset": preset}).fit(X.iloc[order], tax[order])
    assert root_mean_squared_error(tax[1500:], model.predict(X[1500:])) < 0.03 * tax.std()


def test_an_amount_in_cents_that_a_limit_labels_is_used(random):
    cents = random.permutation(2500) + 10_000
    X = np.column_stack([cents, (cents > 11_250) + random.normal(size=2500)])
    model = mgbdt.MGBDTClassifier(**FAST).fit(X[:2000], cents[:2000] > 11_250)
    assert model.score(X[2000:], cents[2000:] > 11_250) > 0.98


def test_the_date_of_a_running_total_is_used(random):
    day = np.arange(900)
    warmth = 10 - 8 * np.cos(day / 58) + day / 200 + random.normal(size=900)
    X = pd.DataFrame({"date": pd.date_range("2021", periods=900), "warmth": warmth})
    total, is_new = np.cumsum(30 - warmth), day % 4 == 1
    model = mgbdt.MGBDTRegressor(**FAST).fit(X[~is_new], total[~is_new])
    assert root_mean_squared_error(total[is_new], model.predict(X[is_new])) < 0.03 * total.std()


@pytest.mark.parametrize("n_repeated", [1, 10])
def test_a_row_repeated_with_the_other_label_makes_no_tally_of_costs(random, n_repeated):
    X = random.normal(size=(2700, 6))
    y = random.random(2700) < expit(X[:, 0] - 1)
    train, labels = np.vstack([X[:700], X[:n_repeated]]), np.append(y[:700], ~y[:n_repeated])
    losses = [
        log_loss(y[700:], model.predict_proba(X[700:]))
        for costs in (np.where(labels, 5, 2), np.where(labels, 5, 2) * 1.0001)
        for model in [mgbdt.MGBDTClassifier(**FAST).fit(train, labels, sample_weight=costs)]
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.05)


def test_a_tally_of_many_cells_counts_as_repeated_rows(random):
    cells = pd.DataFrame(np.indices((4, 5)).reshape(2, -1).T, columns=["a", "b"]).astype("category")
    chances = random.uniform(0.05, 0.95, 20)
    yes = random.binomial(400, chances)
    model = mgbdt.MGBDTClassifier(n_jobs=1, random_state=0)
    model.fit(pd.concat([cells] * 2), [0] * 20 + [1] * 20, sample_weight=np.r_[400 - yes, yes])
    assert_allclose(model.predict_proba(cells)[:, 1], chances, atol=0.08)


def test_a_category_that_changes_only_the_spread_shapes_the_intervals(random):
    carrier, x = random.choice(["calm", "wild"], 6000), random.normal(size=6000)
    X = pd.DataFrame({"carrier": carrier, "x": x})
    y = 10 * x + np.where(carrier == "wild", 10, 1) * random.normal(size=6000)
    model = mgbdt.MGBDTRegressor(n_jobs=1, random_state=0).fit(X[:2000], y[:2000])
    lower, upper = model.predict_interval(X[2000:], 0.9).T
    inside = pd.Series((lower <= y[2000:]) & (y[2000:] <= upper))
    assert_allclose(inside.groupby(carrier[2000:]).mean(), 0.9, atol=0.05)


@pytest.mark.parametrize(
    ("n_rows", "least"), [(10, 0.45), (20, 0.85)], ids=["only in part from 10 rows", "from 20 rows"]
)
def test_one_rare_country_that_is_always_positive_is_learned(random, n_rows, least):
    country = np.append(np.full(n_rows, 24), random.integers(24, size=3000 - n_rows))
    X = pd.DataFrame(random.normal(size=(3000, 2)), columns=["a", "b"])
    y = (random.random(3000) < expit(2 * X["a"] - 2)) | (country == 24)
    X["country"] = [f"country {each}" for each in country]
    model = mgbdt.MGBDTClassifier(n_jobs=1, random_state=0).fit(X, y)
    chances = model.predict_proba(X[-500:].assign(country="country 24"))[:, 1]
    assert chances.mean() > least  # Other countries get 0.22.


def test_outliers_hide_no_category_from_the_absolute_loss(random):
    level, x = random.integers(30, size=3000), random.normal(size=3000)
    X = pd.DataFrame({"level": [f"level {each}" for each in level], "x": x})
    y = 25 * random.normal(size=30)[level] + 10 * x + 5 * random.normal(size=3000)
    y[:3] = 999_999
    model = mgbdt.MGBDTRegressor(**FAST, loss="absolute").fit(X[:2000], y[:2000])
    # The noise alone gives 4.0, and LightGBM 4.41.
    assert np.mean(np.abs(y[2000:] - model.predict(X[2000:]))) < 4.4

"""A row's prediction doesn't depend on the rows that come with it."""

import calendar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, cross_val_score

import mgbdt

MONTHS = list(calendar.month_name)[1:]


def table(levels, n_rows=120):
    x = np.random.default_rng(0).normal(size=n_rows)
    return pd.DataFrame({"c": np.resize(levels, n_rows), "x": x}), 2 * x


def regressor():
    return mgbdt.MGBDTRegressor("fast", categorical=["c"], n_jobs=1, random_state=0)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["North", "South", "East", "West"], ["Harbour", "Airport"]),
        ([f"2023Q{n}" for n in (1, 2, 3, 4)], ["2024Q1", "2024Q2"]),
        (MONTHS[:6], MONTHS[6:9]),
        ([1, 2, 3, 4, 5, 6], [7, 8, 9]),
    ],
)
def test_a_batch_of_new_categories_predicts_as_its_rows_do(first, later):
    model, (X, _) = regressor().fit(*table(first)), table(later, 12)
    alone = [model.predict(X[at : at + 1])[0] for at in range(len(X))]
    assert_array_equal(model.predict(X), alone)


def test_folds_by_shop_have_scores():
    X, y = table(["North", "South", "East", "West", "Harbour", "Airport"], 240)
    assert (cross_val_score(regressor(), X, y, groups=X["c"], cv=GroupKFold(3)) > 0.9).all()

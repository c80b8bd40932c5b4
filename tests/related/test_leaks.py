"""Nothing at or after a row's time reaches its features or its prediction."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.related.conftest import DAY, POOLS_ONLY, fit_shop


def with_other_future(orders, cutoffs, seed):
    """Change, remove and add events at or after each one's cutoff, and mix them among the rest."""
    random = np.random.default_rng(seed)
    is_past = orders.placed < cutoffs
    drawn = orders.assign(placed=cutoffs).sample(len(orders) // 2, replace=True, random_state=seed)
    future = pd.concat([orders[~is_past].sample(frac=0.5, random_state=seed), drawn])
    future = future.assign(
        placed=future.placed + random.choice([0, 0, 1, 900], len(future)) * DAY,
        spend=random.choice([np.nan, np.inf, -1e30, 5], len(future)),
        channel=random.choice(["web", "fax", None], len(future)),
    )
    places = np.append(np.arange(is_past.sum()), random.uniform(0, is_past.sum(), len(future)))
    return pd.concat([orders[is_past], future]).iloc[places.argsort()]


@pytest.mark.parametrize("seed", range(8))
def test_later_events_change_no_prediction(shop, model, seed):
    X, _, orders = shop
    assert model.schema_.layers[-1].scorers[0]
    cutoff = X.date.unique()[seed % 4]
    other, is_early = {"orders": with_other_future(orders, cutoff, seed)}, X.date <= cutoff
    assert_array_equal(model.encode(X, related=other)[is_early], model.encode(X)[is_early])
    changed = model.predict(X, related=other) != model.predict(X)
    assert not changed[is_early].any()
    assert is_early.all() or changed.any()


def test_events_that_no_training_row_sees_change_nothing_in_the_fit(shop):
    (X, y, orders), seed, delay = shop, 1, 3
    kept = np.random.default_rng(seed).random(len(X)) < 0.6
    X, y = X[kept], y[kept]
    last = orders.customer.map(X.groupby("customer").date.max()).fillna(X.date.min())
    other = with_other_future(orders, last - delay * DAY, seed)
    one, two = (fit_shop(X, y, each, delay * DAY) for each in (orders, other))
    assert str(one.summary()) == str(two.summary())
    assert_array_equal(one.encode(X), two.encode(X))
    assert_array_equal(one.predict(X), two.predict(X))


def test_a_saved_file_holds_no_event_and_no_ones_address(shop, tmp_path):
    X, y, orders = shop
    orders = orders.assign(email=[f"person{each}@example.org" for each in orders.customer])
    fit_shop(X, y, orders, features=POOLS_ONLY).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        saved = b"".join(map(file.read, file.namelist()))
    assert b"phone" in saved
    assert b"example.org" not in saved
    assert sum(each.tobytes() in saved for each in orders.noise.to_numpy()) == 0
    assert sum(each.tobytes() in saved for each in orders.noise.to_numpy(np.float32)) < 30

"""Nothing at or after a row's time reaches its features or its prediction."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mgbdt import MGBDTRegressor, Related
from mgbdt.errors import DataError
from tests.related.conftest import DAY, POOLS_ONLY, fit_shop, make_shop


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


def quick(related, **params):
    return MGBDTRegressor(
        "trees", related={"log": related}, features=POOLS_ONLY, epochs=1, n_jobs=1, **params
    )


def test_a_saved_file_names_no_key_however_many_rows_it_has(tmp_path):
    X, y, orders = make_shop(10)
    X, orders = (x.assign(customer=x.customer.map("{}@example.org".format)) for x in (X, orders))
    X, y = pd.concat([X, X.assign(date=X.date + DAY)]), np.tile(y, 2)
    model = quick(Related(orders, "customer", time="placed"), time="date").fit(X, y)
    later = X.assign(date=X.date + 99 * DAY, customer=X.customer.str.replace("3@", "new@"))
    model.update(later, y).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        assert b"example.org" not in b"".join(map(file.read, file.namelist()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("steps", [1, 7, 10])
def test_rounding_shows_no_event_that_is_known_just_at_the_rows_time(dtype, steps):
    X = pd.DataFrame({"time": (np.arange(-30, 30) / 10).astype(dtype)})
    model = quick(Related(X, time="time", delay=steps / 10)).fit(X, np.arange(60.0))
    (history,) = model.schema_.joined(X, model.related).histories
    assert_array_equal(history.stops - history.starts, (np.arange(60) - steps).clip(0))


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_events_of_whole_days_need_a_delay_beside_rows_with_times_of_day(zone):
    X, y, orders = make_shop(10)
    orders = orders.assign(placed=orders.placed.dt.tz_localize(zone))
    X = X.assign(date=X.date.dt.tz_localize(zone))
    model = quick(Related(orders, "customer", time="placed"), time="date").fit(X, y)
    X = X.assign(date=X.date + DAY / 2)
    with pytest.raises(DataError, match=r"'placed' of related table 'log' holds whole days"):
        model.fit(X, y)
    quick(Related(orders, "customer", time="placed", delay="0s"), time="date").fit(X, y)


def test_a_log_whose_time_was_forgotten_is_refused_but_a_dated_lookup_is_not():
    X, y, orders = make_shop(10)
    with pytest.raises(DataError, match="Give Related time='placed'"):
        quick(Related(orders, "customer"), time="date").fit(X, y)
    firsts = orders.groupby("customer", as_index=False).placed.min()
    assert "log.placed" in quick(Related(firsts, "customer"), time="date").fit(X, y).importances_

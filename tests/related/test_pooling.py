"""The compiled pools against pandas, one row at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.data.relating import learn_relations
from mgbdt.data.tables import Schema
from mgbdt.data.tables.sources import open_table
from mgbdt.runtime import jit
from mgbdt_plugins.layers.history.candidates import list_candidates
from mgbdt_plugins.layers.history.naming import name_pool
from mgbdt_plugins.layers.history.pools import Pooling
from tests.related.conftest import DAY, START, make_shop

SEASONS = {
    "hour of the day": lambda time: time.hour,
    "day of the week": lambda time: time.day_of_week,
    "hour of the week": lambda time: 24 * time.day_of_week + time.hour,
    "month of the year": lambda time: time.month,
}


def history_of(X, table, **joining):
    related = {"orders": mgbdt.Related(table, **joining)}
    return learn_relations(related, Schema.infer(X), open_table(X), ())[0]


def plainly(pool, relation, row, events, delay):
    """One pool of one row's visible events, which are in the order of their times."""
    if isinstance(pool.same, str):
        events = events[SEASONS[pool.same](events.placed.dt) == SEASONS[pool.same](row.date)]
    elif pool.same is not None:
        events = events[events.channel == row.channel]
    ages, values = ((row.date - events.placed) / DAY).to_numpy(), np.ones(len(events))
    if pool.column >= 0:
        column = relation.columns[pool.column]
        values = events[column.name].to_numpy()
        values = values if pool.level < 0 else 1.0 * (values == column.levels[pool.level])
    size, weights = pool.size / 8.64e10, np.ones(len(events))
    if pool.span == "events":
        count = int(pool.size)
        if pool.statistic in ("value", "age"):
            return (
                np.nan if len(ages) < count else (ages, values)[pool.statistic == "value"][-count]
            )
        ages, values, weights = ages[-count:], values[-count:], weights[-count:]
    elif pool.span != "all":
        weights = 0.5 ** ((ages - delay) / size) if pool.span == "decay" else ages - delay <= size
    known = ~np.isnan(values) & (weights > 0)
    values, weights, numbers = values[known], weights[known], pd.Series(values[known])
    return {
        "sum": lambda: values @ weights,
        "mean": lambda: np.average(values, weights=weights) if known.any() else np.nan,
        "least": numbers.min,
        "greatest": numbers.max,
        "spread": numbers.std,
        "age": lambda: pd.Series(ages[known][values != 0]).min(),
        "first": lambda: pd.Series(ages).max(),
        "gap": lambda: -pd.Series(ages).diff().mean(),
    }[pool.statistic]()


@pytest.fixture(scope="module")
def gappy():
    X, _, orders = make_shop(8)
    random = np.random.default_rng(1)
    hours = pd.to_timedelta(random.integers(3, size=len(orders)), "h")
    spend = orders.spend.mask(orders.noise > 1).mask(orders.noise < -1, 0)
    orders = orders.assign(placed=START + (orders.placed - START) * 3 + hours, spend=spend)
    X = X.assign(date=START + (X.date - START) * 4, customer=X.customer + 1)
    return X, orders.drop(columns="noise")


def test_every_candidate_equals_its_plain_definition(gappy):
    X, orders = gappy
    history = history_of(X, orders, on="customer", time={"date": "placed"}, delay="2D")
    pools, relation = list_candidates(history), history.relation
    assert {each.same for each in pools} == {None, 1, *SEASONS}
    assert len({name_pool(each, relation, False) for each in pools}) == len(pools)
    found, ordered = Pooling(pools, True)(history), orders.sort_values("placed", kind="stable")
    for at in (0, 7, 12, 29):  # Row 7 has no history.
        row = X.iloc[at]
        own = ordered[(ordered.customer == row.customer) & (ordered.placed + 2 * DAY < row.date)]
        assert_allclose(found[at], [plainly(x, relation, row, own, 2) for x in pools], 1e-5, 1e-6)


def test_the_stand_in_gives_the_kernels_bits(gappy, monkeypatch):
    history = history_of(*gappy, on="customer", time={"date": "placed"})
    pooling, few = Pooling(list_candidates(history), True), history.take([3, 30]).seen()
    monkeypatch.setattr(jit, "stand_in_rows", 0)
    compiled = pooling(few)
    monkeypatch.setattr(jit, "stand_in_rows", 10_000)
    assert_array_equal(pooling(few), compiled)
    assert jit.stand_in_rows < 10_000


@pytest.mark.parametrize(
    ("now", "times", "delay", "seen"),
    [
        ([5, 6], [4, 5, 6], None, [1, 2]),
        ([5, 6], [3, 4, 5], 1, [1, 2]),
        ([0.7], np.float32([0.6, 0.7]), None, [1]),
        (["2024-01-03"], ["2024-01-01", "2024-01-02"], "1D", [1]),
        (["2024-01-03"], ["2024-01-01", "2024-01-02"], pd.Timedelta("23h"), [2]),
        (["2024-01-01T12:00+01:00"], ["2024-01-01T10:59Z", "2024-01-01T11:00Z"], None, [1]),
        (np.array([2000], "M8[ns]"), np.array([0, 2000, 2001], "M8[ns]"), "0s", [1]),
    ],
)
def test_an_event_is_seen_only_if_known_strictly_before(now, times, delay, seen):
    history = history_of(
        pd.DataFrame({"t": now}), pd.DataFrame({"t": times}), time="t", delay=delay
    )
    assert (history.stops - history.starts).tolist() == seen


def test_several_keys_must_all_match_and_a_missing_one_matches_nothing():
    X = pd.DataFrame({"a": [1, 1, 2, None, 2], "b": ["x", "y", "x", "x", None]})
    parts = pd.DataFrame({"A": [1, 1, 1, 2, None, 2], "b": ["x", "x", "y", "y", "x", None]})
    history = history_of(X, parts, on={"a": "A", "b": "b"})
    assert (history.stops - history.starts).tolist() == [2, 1, 0, 0, 0]


def test_long_keys_are_not_rounded():
    X = pd.DataFrame({"id": np.array([2**62, 2**62 + 1])})
    history = history_of(X, pd.DataFrame({"id": np.array([2**62 + 1], np.uint64)}), on="id")
    assert (history.stops - history.starts).tolist() == [0, 1]

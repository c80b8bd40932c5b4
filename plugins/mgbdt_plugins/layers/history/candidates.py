"""The pools that are tried for a related table, from the ages of the events that its rows see."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from mgbdt.interfaces import History
from mgbdt_plugins.layers.history.pools import DAY, HOUR, MINUTE, SEASONS, Pool, matching

_DURATIONS = (
    *(1e6 * count for count in (1, 5, 15)),
    *(MINUTE * count for count in (1, 5, 20)),
    *(HOUR * count for count in (1, 3, 8)),
    *(DAY * count for count in (1, 3, 7, 14, 28, 91, 182, 365, 730, 1825, 3650)),
)
_LENGTHS = tuple(float(f"{digit}e{power}") for power in range(-6, 19) for digit in (1, 3))
_MOST_SPANS = 6
_CYCLES = (4, 7, 12, 24, 52)
"""Usual numbers of steps in a season, for times that are plain numbers."""


def is_lookup(history: History) -> bool:
    return history.relation.time is None and bool((history.stops - history.starts).max() < 2)


def list_candidates(history: History) -> list[Pool]:
    """The first is the count of all events. Plainer pools come before those that may equal them."""
    relation, columns = history.relation, history.relation.columns
    numbers = [at for at, column in enumerate(columns) if not column.is_categorical]
    levels = [(at, code) for at, x in enumerate(columns) for code in range(1, len(x.levels))]
    if is_lookup(history):
        series = [*product(numbers, [-1]), *levels]
        return [Pool("sum"), *(Pool("mean", column=at, level=code) for at, code in series)]
    spans = _spans(history)
    found = list(_of_events(spans))
    for at in numbers:
        found += (each._replace(column=at) for each in _of_numbers(spans, relation.has_dates))
    for at, code in levels:
        found += (each._replace(column=at, level=code) for each in _of_levels(spans))
    shared: list[int | str] = [at for at in relation.shared if columns[at].is_categorical]
    shared += _seasons(history)
    for same in shared:
        found += (
            each._replace(same=same) for each in _of_matches(matching(history, same), numbers)
        )
    return found


def _spans(history: History) -> list[float]:
    """Round lengths, from the age of the freshest events to that of the oldest."""
    seeing = history.take(history.stops > history.starts)
    if history.relation.time is None or not len(seeing.now):
        return []
    known = seeing.now - history.relation.delay
    ladder = np.array(_DURATIONS if history.relation.has_dates else _LENGTHS)
    youngest = np.quantile(known - history.times[seeing.stops - 1], 0.1)
    oldest = np.quantile(known - history.times[seeing.starts], 0.9)
    first = min(ladder.searchsorted(youngest), len(ladder) - 1)
    spans = ladder[first : max(ladder.searchsorted(oldest), first + 1)]
    picks = np.linspace(0, len(spans) - 1, min(len(spans), _MOST_SPANS)).round().astype(int)
    return list(spans[picks].tolist())


def _seasons(history: History) -> Iterator[str]:
    """Those that the events' times are fine and long enough to show."""
    if history.relation.has_dates:
        gaps = np.diff(np.unique(history.times))
        for name, (step, count) in SEASONS.items():
            if len(gaps) and gaps.sum() > step * count and gaps.min() < 2 * step:
                yield name


def _of_events(spans: Sequence[float]) -> Iterator[Pool]:
    yield Pool("sum")
    if spans:
        yield from (Pool("age", "events", count) for count in (1, 2, 3, 10))
        yield from (Pool("first"), Pool("gap"), Pool("gap", "events", 5))
        yield from (Pool("sum", kind, size) for size in spans for kind in ("time", "decay"))


def _of_numbers(spans: Sequence[float], has_dates: bool) -> Iterator[Pool]:
    yield from (Pool("mean"), Pool("sum"), Pool("least"), Pool("greatest"), Pool("spread"))
    if spans:
        yield from (Pool("value", "events", lag) for lag in (1, 2, 3, *_CYCLES * (not has_dates)))
        yield from (Pool("mean", "events", count) for count in (3, 10, 30))
        yield Pool("age")
        for size in spans:
            yield from (Pool("mean", "time", size), Pool("sum", "time", size))
            yield from (Pool("mean", "decay", size), Pool("sum", "decay", size))


def _of_levels(spans: Sequence[float]) -> Iterator[Pool]:
    yield from (Pool("mean"), Pool("sum"))
    if spans:
        middle = spans[len(spans) // 2]
        yield from (Pool("mean", "decay", middle), Pool("sum", "decay", middle), Pool("age"))


def _of_matches(history: History, numbers: Sequence[int]) -> Iterator[Pool]:
    spans = _spans(history)[::2]
    yield Pool("sum")
    if spans:
        yield from (Pool("age", "events", 1), *(Pool("sum", "decay", size) for size in spans))
    for at in numbers:
        yield Pool("mean", column=at)
        if spans:
            yield from (Pool("value", "events", 1, at), Pool("mean", "events", 4, at))
            yield from (Pool("mean", "decay", size, at) for size in spans)

"""Pool sorted events for each row, from running totals that start afresh with each key.

A total at one event depends on the earlier events alone, so no later one can change even its
rounding. The work grows as events plus rows, and never as their product.
"""

import math
from typing import Any

import numpy as np

from mgbdt.runtime import kernel
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray

STATISTICS = ("sum", "mean", "least", "greatest", "spread", "value", "age", "gap", "first")
SUM, MEAN, LEAST, GREATEST, SPREAD, VALUE, AGE, GAP, FIRST = range(len(STATISTICS))
SPANS = ("all", "events", "time", "decay")
ALL, EVENTS, TIME, DECAY = range(len(SPANS))
N_TOTALS = 4
_COUNT, _TOTAL, _OTHER, _FADING = range(N_TOTALS)
_LARGEST = float(np.finfo(np.float32).max)


@subroutine
def _value(values: Any, column: int, level: int, event: int) -> float:
    """An event's number, whether it has the category `level`, or 1 if there is no column."""
    value = 1.0 if column < 0 else np.float64(values[column, event])
    if level >= 0:
        return 1.0 if value == level else 0.0
    return value if abs(value) < _LARGEST else np.nan


@subroutine
def _accumulate(values: Any, step: Any, first: int, end: int, totals: Any) -> None:
    """Entry `i` is for the key's first `i` events. Missing values are skipped."""
    count, total = 0.0, 0.0
    for event in range(first, end):
        at, value = event - first + 1, _value(values, step[2], step[3], event)
        if step[1] == DECAY:
            count, total = count * totals[_FADING, at], total * totals[_FADING, at]
        if not math.isnan(value):
            count, total = count + 1, total + value
        totals[_COUNT, at], totals[_TOTAL, at] = count, total


@subroutine
def _accumulate_other(
    times: Any, values: Any, step: Any, first: int, end: int, totals: Any
) -> None:
    """The running figure of a statistic that the count and the total don't give."""
    statistic, other = step[0], np.nan
    totals[_OTHER, 0] = other
    for event in range(first, end):
        at, value = event - first + 1, _value(values, step[2], step[3], event)
        if math.isnan(value):
            pass
        elif statistic == SPREAD:  # Welford's sum of squares.
            before = value - totals[_TOTAL, at - 1] / max(totals[_COUNT, at - 1], 1.0)
            after = value - totals[_TOTAL, at] / totals[_COUNT, at]
            other = 0.0 if math.isnan(other) else other + before * after
        elif statistic == AGE:
            other = times[event] if value else other
        elif math.isnan(other) or (value < other if statistic == LEAST else value > other):
            other = value
        totals[_OTHER, at] = other


@subroutine
def _first_since(times: Any, low: int, high: int, time: float) -> int:
    while low < high:
        middle = (low + high) // 2
        if times[middle] < time:
            low = middle + 1
        else:
            high = middle
    return low


@subroutine
def _statistic(
    times: Any, values: Any, step: Any, size: float, row: Any, delay: float, totals: Any
) -> Any:
    (first, stop, now), statistic, span = row, step[0], step[1]
    if stop == first:
        return 0.0 if statistic == SUM else np.nan
    start = stop - int(size) if span == EVENTS else first
    if statistic == VALUE:
        return np.nan if start < first else _value(values, step[2], step[3], start)
    if statistic == AGE and span == EVENTS:
        return np.nan if start < first else now - times[start]
    if span == TIME:
        start = _first_since(times, first, stop, now - delay - size)
    start = max(start, first)
    if statistic == FIRST:
        return now - times[first]
    if statistic == GAP:
        return (times[stop - 1] - times[start]) / (stop - 1 - start) if stop - start > 1 else np.nan
    count = totals[_COUNT, stop - first] - totals[_COUNT, start - first]
    total = totals[_TOTAL, stop - first] - totals[_TOTAL, start - first]
    if statistic == SUM:
        return total * 0.5 ** ((now - delay - times[stop - 1]) / size) if span == DECAY else total
    if statistic == MEAN:
        return total / count if count > 1e-200 else np.nan
    other = totals[_OTHER, stop - first]
    if statistic == SPREAD:
        return math.sqrt(max(other, 0.0) / (count - 1)) if count > 1 else np.nan
    return now - other if statistic == AGE else other


def _pool(
    times: Any, values: Any, rows: Any, steps: Any, sizes: Any, delay: float, totals: Any, out: Any
) -> None:
    """`rows` are the starts, stops and times, and their order by start. A step is a statistic, a
    span, a column, a level and an output. Its `sizes` are the span's and the output's unit."""
    (starts, stops, now, order), done = rows, 0
    while done < len(order):
        first, end, last = starts[order[done]], 0, done
        while last < len(order) and starts[order[last]] == first:
            end, last = max(end, stops[order[last]]), last + 1
        half_life, column, level = 0.0, -2, -2
        for at in range(len(steps)):
            step, size = steps[at], sizes[at, 0]
            if step[1] == DECAY and size != half_life:
                half_life, column = size, -2
                for event in range(first + 1, end):
                    waited = times[event] - times[event - 1]
                    totals[_FADING, event - first + 1] = 0.5 ** (waited / size)
            if step[2] != column or step[3] != level:
                column, level = step[2], step[3]
                _accumulate(values, step, first, end, totals)
            if LEAST <= step[0] <= SPREAD or (step[0] == AGE and step[1] == ALL):
                _accumulate_other(times, values, step, first, end, totals)
            for place in range(done, last):
                row = order[place]
                found = _statistic(
                    times, values, step, size, (first, stops[row], now[row]), delay, totals
                )
                found /= sizes[at, 1]
                out[row, step[4]] = (
                    found if not abs(found) > _LARGEST else math.copysign(_LARGEST, found)
                )
        done = last


_compiled = kernel(_pool)


def _pool_plainly(times: HostArray, *rest: Any) -> None:
    _pool(times, *rest)


@with_stand_in(_pool_plainly)
def pool(times: HostArray, *rest: Any) -> None:
    """Steps with a decay come last, and equal half-lives together."""
    _compiled(times, *rest)

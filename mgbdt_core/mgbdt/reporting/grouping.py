"""Cut rows into groups that are large enough to show, with labels that are no row's own value."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.types import HostArray

N_GROUPS = 10


class Grouping(NamedTuple):
    """Each row's place in `labels`."""

    codes: HostArray
    labels: list[str]
    n_ordered: int
    """How many of the first groups follow each other along a scale."""


class Groups(NamedTuple):
    """Actual against expected, with an entry for each group of rows. Means are weighted."""

    labels: list[str]
    rows: HostArray
    shares: HostArray
    """Of the total weight, or of the weighted exposure."""
    actual: HostArray
    expected: HostArray
    margins: HostArray
    """If the model is right, actual is within this of expected 95 times in 100."""
    n_ordered: int
    effects: HostArray | None = None
    """The mean prediction if every row took its value of the column from this group."""


def plain_number(value: float) -> str:
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"


def by_rank(values: HostArray) -> Grouping:
    """Groups of about equal size, numbered from the highest values. Ties stay together."""
    ordered = np.sort(-values)
    starts = _starts(ordered)
    codes = ordered[starts].searchsorted(-values, "right") - 1
    return Grouping(codes, [str(at + 1) for at in range(len(starts))], len(starts))


def by_range(values: HostArray, show: Callable[[float], str] = plain_number) -> Grouping:
    """Ranges of about equal size between round numbers, and then the missing values."""
    if values.dtype == np.float32:  # So that 0.7 isn't 0.69999999.
        distinct, places = np.unique(values, return_inverse=True)
        values = distinct.astype(str).astype(np.float64)[places]
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing].clip(-1e300, 1e300))
    edges, stops = [], [*_starts(ordered), len(ordered)]
    for before, start, stop in zip(stops, stops[1:], stops[2:], strict=False):
        # A group of one value keeps it to itself. Others give up some rows for a rounder edge.
        is_tied = ordered[before] == ordered[start - 1] or ordered[start] == ordered[stop - 1]
        slack = 0 if is_tied else min(start - before, stop - start) // 4 + 1
        edges.append(_roundest(ordered[start - 1 - slack], ordered[start + slack]))
    edges = sorted(set(edges))
    codes = np.where(is_missing, len(edges) + 1, np.searchsorted(edges, values, "right"))
    labels = []
    for at, (low, high) in enumerate(pairwise([None, *edges, None])):
        if len(own := np.unique(values[codes == at])) == 1:
            labels.append(show(own[0]))
        elif low is None:
            labels.append("(not missing)" if high is None else f"<{show(high)}")
        else:
            labels.append(f"≥{show(low)}" if high is None else f"{show(low)} to <{show(high)}")
    return Grouping(codes, [*labels, "(missing)"], len(labels))


def by_category(codes: HostArray, levels: Sequence[Any], order: Sequence[Any] = ()) -> Grouping:
    """The commonest categories, all others as one, and the missing values. None is never named."""
    is_missing = np.isnan(codes)
    codes = np.where(is_missing | (codes < 0), len(levels), codes).clip(0, len(levels)).astype(int)
    counts = np.bincount(codes, minlength=len(levels) + 1)[:-1]
    common = np.argsort(-counts, kind="stable")[: np.sum(counts >= FEWEST_ROWS)]
    named = [at for at in common if levels[at] is not None][:N_GROUPS]
    if order:
        named.sort(key=lambda at: order.index(levels[at]))
    places = np.full(len(levels) + 1, len(named))
    places[named] = range(len(named))
    labels = [*(str(levels[at]) for at in named), "(other)", "(missing or new)"]
    codes = np.where(is_missing, len(named) + 1, places[codes])
    return Grouping(codes, labels, len(named) if order else 0)


def compare(
    grouping: Grouping,
    actual: HostArray,
    expected: HostArray,
    masses: HostArray,
    variances: HostArray | None,
    effects: HostArray | None,
) -> Groups:
    """The means of each group that is large enough.

    `masses` are the rows' weights. Without the targets' `variances`, each group's errors give them.
    """
    codes, counts = grouping.codes, np.bincount(grouping.codes)
    kept, totals = np.flatnonzero(counts >= FEWEST_ROWS), np.bincount(codes, masses)
    parts = masses / totals[codes]
    if variances is None:
        errors = actual - expected - np.bincount(codes, parts * (actual - expected))[codes]
        variances = errors**2 * (counts / np.maximum(counts - 1, 1))[codes]
    return Groups(
        [grouping.labels[at] for at in kept],
        counts[kept],
        totals[kept] / totals.sum(),
        np.bincount(codes, parts * actual)[kept],
        np.bincount(codes, parts * expected)[kept],
        1.96 * np.sqrt(np.bincount(codes, parts**2 * variances))[kept],
        int(np.sum(kept < grouping.n_ordered)),
        None if effects is None else effects[kept],
    )


def _starts(ordered: HostArray) -> list[int]:
    """Where each group begins. After a common value, the rest are shared out afresh."""
    starts = [0]
    for n_left in range(N_GROUPS, 1, -1):
        last = starts[-1] + max(FEWEST_ROWS, (len(ordered) - starts[-1]) // n_left) - 1
        if last >= len(ordered):
            break
        first, stop = (int(ordered.searchsorted(ordered[last], x)) for x in ("left", "right"))
        # A tie that would swamp this group starts the next one.
        if first - starts[-1] >= FEWEST_ROWS and stop - last > first - starts[-1]:
            stop = first
        if len(ordered) - stop < FEWEST_ROWS:
            break
        starts.append(stop)
    return starts


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    top = int(np.log10(max(abs(low), abs(high)))) + 1
    for power in range(top, top - 16, -1):
        nearest = round(float(high), -power)
        below = nearest if nearest <= high else round(nearest - 10.0**power, -power)
        if below > low:
            return below
    return float(high)

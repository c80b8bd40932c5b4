"""Cut rows into groups that are large enough to show, with labels that are no row's own value."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.types import HostArray

N_GROUPS = 10
_MANY_CATEGORIES, _COMMON_SHARE = 100, 0.05
"""A column with more categories may hold IDs, so only those with this share of rows are named."""

Subjects: TypeAlias = HostArray | None
"""Each row's subject, as a whole number from 0, if rows belong together."""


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
    overall_margin: float
    """The same, for all the rows as one group."""
    n_ordered: int
    effects: HostArray | None = None
    """The mean prediction if every row took its value of the column from this group."""


def plain_number(value: float) -> str:
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"


def by_rank(values: HostArray, subjects: Subjects = None) -> Grouping:
    """Groups of about equal size, numbered from the highest values. Ties stay together."""
    ordered = np.sort(-values)
    edges = _merged(ordered[_starts(ordered)[1:]], -values, subjects)
    labels = [str(at + 1) for at in range(len(edges) + 1)]
    return Grouping(np.searchsorted(edges, -values, "right"), labels, len(labels))


def by_range(
    values: HostArray, show: Callable[[float], str] = plain_number, subjects: Subjects = None
) -> Grouping:
    """Ranges of about equal size between round numbers, and then the missing values."""
    if values.dtype == np.float32:  # So that 0.7 isn't 0.69999999.
        distinct, places = np.unique(values, return_inverse=True)
        values = distinct.astype(str).astype(np.float64)[places]
    is_missing = np.isnan(values)
    ordered = np.sort(values[np.isfinite(values)].clip(-1e300, 1e300))
    edges, stops = [], [*_starts(ordered), len(ordered)]
    for before, start, stop in zip(stops, stops[1:], stops[2:], strict=False):
        # A group of one value keeps it to itself. Others give up some rows for a rounder edge.
        is_tied = ordered[before] == ordered[start - 1] or ordered[start] == ordered[stop - 1]
        slack = 0 if is_tied else min(start - before, stop - start) // 4 + 1
        edges.append(_roundest(ordered[start - 1 - slack], ordered[start + slack]))
    owners = None if subjects is None else subjects[~is_missing]
    edges = _merged(sorted(set(edges)), values[~is_missing], owners)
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


def by_category(
    codes: HostArray, levels: Sequence[Any], order: Sequence[Any] = (), subjects: Subjects = None
) -> Grouping:
    """The commonest categories, all others as one, and the missing values. None is never named."""
    is_missing = np.isnan(codes)
    codes = np.where(is_missing | (codes < 0), len(levels), codes).clip(0, len(levels)).astype(int)
    counts = np.bincount(codes, minlength=len(levels) + 1)[:-1]
    is_named = are_large(codes, subjects, len(levels) + 1)[:-1]
    if len(levels) > _MANY_CATEGORIES:
        is_named &= counts >= _COMMON_SHARE * len(codes)
    common = np.argsort(-counts, kind="stable")
    named = [at for at in common[is_named[common]] if levels[at] is not None][:N_GROUPS]
    if order:
        named.sort(key=lambda at: order.index(levels[at]))
    places = np.full(len(levels) + 1, len(named))
    places[named] = range(len(named))
    labels = [*(str(levels[at]) for at in named), "(other)", "(missing or new)"]
    codes = np.where(is_missing, len(named) + 1, places[codes])
    return Grouping(codes, labels, len(named) if order else 0)


def are_large(codes: HostArray, subjects: Subjects, n_groups: int = 0) -> HostArray:
    """Whether each group has five rows, and five subjects or else all that there are."""
    is_large = np.bincount(codes, minlength=n_groups) >= FEWEST_ROWS
    if subjects is not None:
        counts = np.bincount(_cells(codes, subjects)[0], minlength=n_groups)
        is_large &= counts >= min(FEWEST_ROWS, len(np.unique(subjects)))
    return is_large


def compare(
    grouping: Grouping,
    actual: HostArray,
    expected: HostArray,
    masses: HostArray,
    variances: HostArray | None,
    subjects: Subjects,
    effects: HostArray | None,
) -> Groups:
    """The means of each group that is large enough.

    `masses` are the rows' weights. Without the targets' `variances`, each group's errors give them.
    """

    def margins(codes: HostArray) -> HostArray:
        parts = masses / np.bincount(codes, masses)[codes]
        errors = parts * (
            actual - expected - np.bincount(codes, parts * (actual - expected))[codes]
        )
        if variances is None:
            found = _variance_of_sums(codes, errors)
        else:
            found = np.bincount(codes, parts**2 * variances)
        if subjects is not None:  # A subject's rows err together.
            groups, cells = _cells(codes, subjects)
            found = np.maximum(found, _variance_of_sums(groups, np.bincount(cells, errors)))
        return 1.96 * np.sqrt(found)

    codes = grouping.codes
    kept, totals = np.flatnonzero(are_large(codes, subjects)), np.bincount(codes, masses)
    return Groups(
        [grouping.labels[at] for at in kept],
        np.bincount(codes)[kept],
        totals[kept] / totals.sum(),
        np.bincount(codes, masses * actual)[kept] / totals[kept],
        np.bincount(codes, masses * expected)[kept] / totals[kept],
        margins(codes)[kept],
        float(margins(0 * codes)[0]),
        int(np.sum(kept < grouping.n_ordered)),
        None if effects is None else effects[kept],
    )


def _variance_of_sums(codes: HostArray, errors: HostArray) -> HostArray:
    """For each group, from independent errors that add up to 0 in it."""
    counts = np.bincount(codes)
    return np.asarray(np.bincount(codes, errors**2) * counts / np.maximum(counts - 1, 1))


def _cells(codes: HostArray, subjects: HostArray) -> tuple[HostArray, HostArray]:
    """A cell is one subject in one group. This gives each cell's group, and each row's cell."""
    n_subjects = subjects.max(initial=0) + 1
    keys, cells = np.unique(codes * n_subjects + subjects, return_inverse=True)
    return keys // n_subjects, cells


def _merged(edges: Iterable[float], values: HostArray, subjects: Subjects) -> list[float]:
    """The rising edges that leave a large enough group on each side."""
    kept: list[float] = []
    for edge in edges:
        codes = np.searchsorted([*kept, edge], values, "right")
        kept += [edge] * bool(are_large(codes, subjects, len(kept) + 2).all())
    return kept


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

"""Find ID columns that give the target away, because the rows were sorted before being numbered."""

import numpy as np
from scipy.special import fdtrc

from mgbdt.types import HostArray

FEWEST_ROWS, MOST_ROWS = 30, 20_000
MOST_DISORDER = 0.05
"""Of that of shuffled rows. A real trend along a time index leaves far more."""


def leaking_ids(inputs: HostArray, y: HostArray, is_class: bool) -> list[int]:
    """The columns that number the rows, and along which the target is sorted.

    New rows' IDs say nothing of their targets. But if no other column tells of the target either,
    such a column is the table's point, and none is listed.
    """
    if len(inputs) < FEWEST_ROWS:
        return []
    with np.errstate(invalid="ignore", over="ignore"):
        is_whole = ~(np.diff(inputs[:FEWEST_ROWS], axis=0) % 1 > 0).any(axis=0)
    step = -(-len(inputs) // MOST_ROWS)
    sample, y, ids = inputs[::step], y.reshape(len(y), -1)[::step], {}
    for at in np.flatnonzero(is_whole).tolist():
        rows = np.flatnonzero(np.isfinite(sample[:, at]))
        if len(rows) < 0.8 * len(sample) or not _is_spread(sample[rows, at]):
            continue
        rows = rows[np.argsort(sample[rows, at], kind="stable")]
        if _is_sorted(y[rows], is_class) and (
            _counts_up(inputs[:, at]) or (is_class and _is_arbitrary(sample[rows], at, y[rows]))
        ):
            ids[at] = rows
    if ids and _tells_of(np.delete(sample, list(ids), axis=1)[next(iter(ids.values()))]):
        return list(ids)
    return []


def _is_spread(values: HostArray) -> bool:
    """Whether they are evenly spread, and distinct or else in order, as an order's lines are."""
    distinct = np.unique(values.astype(np.float64))
    has_repeats = len(distinct) < 0.9 * len(values)
    if has_repeats and (len(distinct) < max(len(values) / 10, FEWEST_ROWS) or not _runs(values)):
        return False
    # Batches of IDs may start far apart, so it is the steps that must be alike, not the density.
    steps = np.array([np.median(part) for part in np.array_split(np.diff(distinct), 6)])
    return bool(steps.max() <= (2 + 12 / np.sqrt(len(distinct))) * steps.min())


def _runs(values: HostArray) -> bool:
    """Whether they rise, or fall, from row to row."""
    rises, falls = np.sum(values[1:] > values[:-1]), np.sum(values[1:] < values[:-1])
    return bool(min(rises, falls) <= MOST_DISORDER * (rises + falls))


def _counts_up(values: HostArray) -> bool:
    """Whether they follow the rows' order, or have a usual step. A measured amount does neither."""
    steps = np.diff(np.unique(values[np.isfinite(values)].astype(np.float64)))
    least = np.quantile(steps, 0.1, method="lower")
    return _runs(values) or bool(np.isclose(steps, least, rtol=0.2, atol=0).mean() > 1 / 3)


def _is_arbitrary(table: HostArray, at: int, classes: HostArray) -> bool:
    """Whether a column, by which the rows are sorted, says nothing of the others within a class."""
    largest = table[classes[:, 0] == np.bincount(classes[:, 0]).argmax()]
    return len(largest) < FEWEST_ROWS or not _tells_of(np.delete(largest, at, axis=1))


def _is_sorted(y: HostArray, is_class: bool) -> bool:
    for values in y.T:
        counts = np.unique(values, return_counts=True)[1]
        by_chance = len(values) - counts @ counts / len(values)
        if is_class:
            disorder = np.count_nonzero(values[1:] != values[:-1]) - (len(counts) - 1)
        else:
            disorder = 2 * min(np.sum(values[1:] < values[:-1]), np.sum(values[1:] > values[:-1]))
        if disorder < MOST_DISORDER * by_chance:
            return True
    return False


def _tells_of(others: HostArray) -> bool:
    """Whether some column's rank, or its distance from the middle, changes along the rows."""
    tests = []
    for values in others.T:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks = ((np.cumsum(counts) - counts / 2) / len(values))[places] - 0.5
        for each in (ranks, np.abs(ranks)):
            for n_parts in (2, 8, 32):
                parts = np.array_split(each, min(n_parts, len(each) // 3))
                within = sum(len(part) * part.var() for part in parts) + 1e-12
                freedom = len(parts) - 1, len(each) - len(parts)
                ratio = max(len(each) * each.var() / within - 1, 0) * freedom[1] / freedom[0]
                tests.append(fdtrc(*freedom, ratio))
    return bool(tests) and min(tests) * len(tests) < 0.01

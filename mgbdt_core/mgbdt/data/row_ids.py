"""Find ID columns that give the target away, because the rows were sorted before being numbered."""

import numpy as np
from scipy.special import fdtrc

from mgbdt.types import HostArray

FEWEST_ROWS, MOST_ROWS = 30, 20_000
MOST_DISORDER = 0.05
"""Of that of shuffled rows. A real trend along a time index leaves far more."""


def leaking_ids(inputs: HostArray, y: HostArray, is_class: bool) -> list[int]:
    """The columns of distinct, evenly spread whole numbers, along which the target is sorted.

    New rows' IDs say nothing of their targets. But if no other column tells of the target either,
    such a column is the table's point, and none is listed.
    """
    step = -(-len(inputs) // MOST_ROWS)
    inputs, y = inputs[::step], y.reshape(len(y), -1)[::step]
    if len(inputs) < FEWEST_ROWS:
        return []
    with np.errstate(invalid="ignore", over="ignore"):
        whole = np.flatnonzero(((inputs[:FEWEST_ROWS] - inputs[0]) % 1 == 0).all(axis=0))
    ids = [
        int(at)
        for at in whole
        if _is_id(inputs[:, at]) and _is_sorted(y[np.argsort(inputs[:, at])], is_class)
    ]
    return ids if ids and _tells_of(np.delete(inputs, ids, axis=1), inputs[:, ids[0]]) else []


def _is_id(values: HostArray) -> bool:
    distinct = np.unique(values.astype(np.float64))
    if len(distinct) < 0.9 * len(values) or not np.isfinite(distinct).all():
        return False
    # Batches of IDs may start far apart, so it is the steps that must be alike, not the density.
    steps = np.array([np.median(part) for part in np.array_split(np.diff(distinct), 6)])
    return bool(steps.max() <= (2 + 12 / np.sqrt(len(distinct))) * steps.min())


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


def _tells_of(others: HostArray, order: HostArray) -> bool:
    """Whether some column's rank, or its distance from the middle, changes along `order`."""
    rows, tests = np.argsort(order), []
    for values in others[rows].T:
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

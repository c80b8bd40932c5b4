"""Turn a fitted term into a short table, and a table into a tree."""

from functools import lru_cache

import numpy as np

from mgbdt.data.grids import Grid, Ranges
from mgbdt.forest import Tree
from mgbdt.types import HostArray
from mgbdt_plugins.layers.shapes.smoothing import Smooth

MERGING_COST = 0.015
"""Ranges are merged into runs that each lose about this many nats over all the training rows."""


def as_grid(term: Smooth, row_shares: HostArray, curvature: float) -> tuple[Grid, float]:
    """The term less its mean, with ranges merged that hardly differ; and that mean."""
    from scipy.optimize import isotonic_regression  # Slow to import.

    values, shares = term.table(term.coefficients).reshape(term.shape), term.totals(row_shares)
    axes = []
    for basis in term.bases:  # Each turn merges along the first dimension, and then swaps the two.
        ranges = basis.ranges
        if basis.is_ordered:
            ranges, values, shares = _merge(ranges, values, shares, curvature)
        axes.append(ranges)
        values, shares = values.T, shares.T
    if term.sign:
        weights, rises = shares[:-1] + 1e-12, term.sign > 0
        values[:-1] = isotonic_regression(values[:-1], weights=weights, increasing=rises).x
    mean = float((values * shares).sum())
    arrays = (np.ascontiguousarray(each, np.float32) for each in (values - mean, shares))
    return Grid(tuple(axes), *arrays), mean


def _merge(
    ranges: Ranges, values: HostArray, shares: HostArray, curvature: float
) -> tuple[Ranges, HostArray, HostArray]:
    weights = shares + 1e-12
    costs = np.diff(values[:-1], axis=0) ** 2 * (weights[:-2] + weights[1:-1]) / 2
    # A run whose steps have lengths that add up to L loses about L³ / 24 if it gets one value.
    lengths = np.cbrt(curvature * costs.sum(axis=tuple(range(1, costs.ndim))) / (24 * MERGING_COST))
    is_kept = np.diff(np.floor(np.cumsum(lengths)), prepend=0) > 0
    starts = np.flatnonzero([True, *is_kept, True])
    means = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
    merged = Ranges.between(ranges.column, ranges.edges[is_kept])
    return merged, means, np.add.reduceat(shares, starts)


def as_tree(grid: Grid) -> Tree:
    """Its leaves are the table's cells, in order. It finds a row's cell one axis after another."""
    features, thresholds, children, n_done, n_copies = [], [], [], 0, 1
    for place, axis in enumerate(grid.axes, 1):
        order, links = _search(len(axis.edges))
        copies, n_all = np.arange(n_copies)[:, None, None], n_done + n_copies * len(order)
        cells = copies * axis.size + axis.cells[np.maximum(~links, 0)]
        # Each cell of the first axis leads to a copy of the second one's splits.
        exits = n_all + cells * (len(grid.axes[-1].edges) + 1) if grid.axes[place:] else ~cells
        children.append(np.where(links < 0, exits, n_done + copies * len(order) + links).ravel())
        thresholds.append(np.tile(np.append(axis.edges, np.inf)[order], n_copies))
        features.append(np.full(n_all - n_done, axis.column))
        n_done, n_copies = n_all, n_copies * axis.size
    feature, threshold, child = map(np.concatenate, (features, thresholds, children))
    return Tree(feature, threshold, np.zeros(n_done, np.bool_), child, grid.values.reshape(-1, 1))


@lru_cache(maxsize=256)
def _search(n_edges: int) -> tuple[HostArray, HostArray]:
    """Each split's edge and children, in a binary search for a range.

    There is one more edge, at infinity. Only a missing value, which always goes right, passes it.
    """
    order: list[int] = []
    links: list[list[int]] = []

    def split(first: int, last: int) -> int:
        if first == last:
            return ~first
        number, edge = len(order), (first + last) // 2
        order.append(edge)
        links.append([])
        links[number] = [split(first, edge), split(edge + 1, last)]
        return number

    split(0, n_edges + 1)
    return np.array(order), np.array(links)

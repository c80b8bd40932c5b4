"""Random effects: what a new row gains from repeating a training row, or its subject.

Folds keep such rows together, so the layers are trained for rows unlike any before. The effects
add what the repeated rows' residuals say, and nothing to any other row.
"""

import numpy as np

from mgbdt.data.cell_means import cell_sums, shrunk_means
from mgbdt.interfaces import Objective
from mgbdt.interfaces.lookup import Axis, Lookup, Lookups, cell_keys
from mgbdt.types import HostArray

FEWEST_REPEATS, LEAST_SHARE = 20, 0.01
"""Rarer repeats can't repay a cell for every training row."""
LEAST_EVIDENCE = 3.0
"""The held-out gain that the effects need, in standard errors."""
_PRIORS = (16, 8, 4, 2, 1, 0.5, 0.2, 0.05)
_MOST_AXES, _MOST_BINNED, _MOST_MEETING = 64, 12, 0.015
_BIN_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)


def find_axes(inputs: HostArray, groups: HostArray, columns: list[int]) -> list[Axis]:
    """The columns on which a group's rows agree, cut as finely as leaves them in one cell."""
    order = np.argsort(groups, kind="stable")
    is_pair = groups[order[1:]] == groups[order[:-1]]
    ones, others = order[1:][is_pair], order[:-1][is_pair]
    if len(ones) < max(FEWEST_REPEATS, LEAST_SHARE * len(groups)):
        return []
    exact, near = [], []
    for column in columns:
        axis = Axis.of_values(inputs, (column,))
        codes = axis.codes(inputs)
        counts = np.bincount(codes)
        ranks = (np.cumsum(counts) / len(codes))[codes]
        distances, by_chance = (
            np.abs(ranks[ones] - ranks[others]),
            1 - counts @ counts / len(codes) ** 2,
        )
        if by_chance > 0 and np.mean(distances > 0) < 0.35 * by_chance:
            exact.append((-by_chance, column, axis))
        elif 0 < (distance := float(np.quantile(distances, 0.6))) < 0.04 * by_chance:
            near.append((distance, column))
    axes = [axis for *_, axis in sorted(exact)[:_MOST_AXES]]
    if not near:
        return axes
    # The coarsest grid in which few groups meet, as a new subject would then meet one too.
    leaders, near = inputs[np.unique(groups, return_index=True)[1]], sorted(near)[:_MOST_BINNED]
    for n_bins in _BIN_COUNTS:
        grid = axes + [_binned(leaders, column, n_bins) for _, column in near]
        keys = cell_keys(grid, [axis.codes(leaders) for axis in grid])
        if len(np.unique(keys)) >= (1 - _MOST_MEETING) * len(keys):
            return grid
    return []


def _binned(inputs: HostArray, column: int, n_bins: int) -> Axis:
    finite = inputs[np.isfinite(inputs[:, column]), column]
    edges = np.quantile(finite, np.arange(1, n_bins) / n_bins) if len(finite) else finite
    return Axis((column,), np.unique(edges.astype(np.float32)), is_exact=False)


def fit_effects(
    axes: list[Axis], inputs: HostArray, scores: HostArray, objective: Objective
) -> Lookups:
    """A Newton step for each cell, shrunk as far as predicts its rows best from one another."""
    keys = cell_keys(axes, [axis.codes(inputs) for axis in axes])
    keys, cells, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    curvature = objective.curvature(scores)
    steps, weights = (
        -objective.gradient(scores) / curvature[:, None],
        objective.rows.weigh(curvature),
    )
    sums = cell_sums(cells, len(keys), steps, weights)
    others = sums[cells] - np.column_stack([steps * weights[:, None], weights])
    # Rows that the layers fit surely have next to no curvature, and would get huge steps.
    unit = float(np.mean(objective.rows.weigh(objective.curvature(np.zeros_like(scores)))))
    before = objective.values(scores)
    gains = [
        objective.rows.weigh(before - objective.values(scores + shrunk_means(others, unit * prior)))
        for prior in _PRIORS
    ]
    best = int(np.argmax([gain.sum() for gain in gains]))
    by_cell = np.bincount(cells, gains[best])[sizes > 1]
    if by_cell.sum() <= LEAST_EVIDENCE * np.sqrt(by_cell @ by_cell):
        return Lookups()
    values = np.pad(shrunk_means(sums, unit * _PRIORS[best]), [(0, 1), (0, 0)])
    return Lookups(tuple(axes), (Lookup(tuple(range(len(axes))), keys, values),))

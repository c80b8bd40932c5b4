"""Random effects: what a new row gains from repeating a training row, or its subject.

Folds keep such rows together, so the layers are trained for rows unlike any before. The effects
add what the repeated rows' residuals say, and nothing to any other row.
"""

import numpy as np

from mgbdt.data.cell_means import cell_sums, shrunk_means
from mgbdt.interfaces import Objective
from mgbdt.interfaces.lookup import Axis, Lookup, Lookups, cell_keys
from mgbdt.types import HostArray

FEWEST_REPEATS = 20
LEAST_EVIDENCE = 3.0
"""The held-out gain that the effects need, in standard errors."""
_PRIORS = (16, 8, 4, 2, 1, 0.5, 0.2, 0.05)
_SPLIT_SHARE, _MOST_BINS, _MOST_AXES = 0.1, 64, 64


def find_axes(inputs: HostArray, groups: HostArray, columns: list[int]) -> list[Axis]:
    """The columns on which a group's rows agree, cut as finely as leaves them in one cell."""
    order = np.argsort(groups, kind="stable")
    is_pair = groups[order[1:]] == groups[order[:-1]]
    ones, others = order[1:][is_pair], order[:-1][is_pair]
    if len(ones) < FEWEST_REPEATS:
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
        elif 0 < distances.mean() < 0.05 * by_chance:
            near.append((distances.mean(), column))
    axes, near = [axis for *_, axis in sorted(exact)[:_MOST_AXES]], sorted(near)[:8]
    for distance, column in near:
        n_bins = int(min(_SPLIT_SHARE / (len(near) * distance) + 2, _MOST_BINS))
        finite = inputs[np.isfinite(inputs[:, column]), column]
        edges = np.quantile(finite, np.arange(1, n_bins) / n_bins) if len(finite) else finite
        axes.append(Axis((column,), np.unique(edges.astype(np.float32)), is_exact=False))
    return axes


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

"""Cut each column into cells, and say which shapes over those cells are likely."""

from typing import Any, NamedTuple

import numpy as np

from mgbdt.data.grids import TIME_UNITS, Ranges
from mgbdt.data.tables import Column
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.forest import Forest
from mgbdt.types import HostArray

MOST_EDGES = 253
"""So that each range has a bin of its own in the trees."""
_TREES_SAY = 0.35
"""How far the trees' steps space a column's ranges. Its quantiles decide the rest."""
_FEW_VALUES = 16


class Basis(NamedTuple):
    """Shapes over a column's cells, from the smoothest to the roughest."""

    ranges: Ranges
    rows: HostArray
    """Each training row's cell."""
    shapes: Any
    """A dense or sparse matrix, with a row for each cell and a column for each shape."""
    variances: HostArray
    """The prior variance of each shape's coefficient, relative to that of the first."""
    is_ordered: bool = False


def candidate_edges(values: HostArray, column: Column | None) -> HostArray:
    """Round numbers or times between the values, with about as many rows in each range."""
    distinct, counts = np.unique(values[np.isfinite(values)].astype(np.float64), return_counts=True)
    # A common value counts for little, or it would use up the edges.
    counts = counts.clip(max=max(counts.sum() / MOST_EDGES, FEWEST_ROWS))
    marks = np.cumsum(counts)[:-1] // max(counts.sum() / MOST_EDGES, FEWEST_ROWS)
    places = np.flatnonzero(np.diff(marks, prepend=0))
    places = np.arange(len(marks)) if len(marks) < _FEW_VALUES else places
    low, high = distinct[places, None], distinct[places + 1, None]
    units = 10 ** (np.floor(np.log10(high - low)) + np.array([2, 1, 0, -1]))
    rounded = (np.rint((low + high) / 2 / units) * units).astype(np.float32)
    # Neighbours in float32 have nothing between them, and then the lower one is the edge.
    options = np.column_stack([rounded, low])
    fits = np.column_stack([(low < rounded) & (rounded < high), np.ones(len(low), np.bool_)])
    if column and column.holds_times:
        offset = column.scale.offset
        times = (((low + high) / 2 + offset) // TIME_UNITS * TIME_UNITS - offset).astype(np.float32)
        options = np.column_stack([times, options])
        fits = np.column_stack([(low <= times) & (times < high), fits])
    return np.asarray(options[np.arange(len(low)), fits.argmax(axis=1)], np.float32)


def tree_steps(forest: Forest) -> HostArray:
    """How far the trees move the score at each edge of each input, which numbers its ranges."""
    starts, n_splits = forest.value_offsets[:-1], np.diff(forest.split_offsets)
    moves = np.maximum.reduceat(forest.values, starts) - np.minimum.reduceat(forest.values, starts)
    moves = (moves / n_splits.clip(1)).repeat(n_splits)
    steps = np.zeros((forest.n_inputs, MOST_EDGES + 2))
    places = np.floor(forest.threshold.clip(-1, MOST_EDGES)).astype(np.intp)
    np.add.at(steps, (forest.feature, places), moves)
    return steps


def number_basis(
    fine: Ranges, steps: HostArray, values: HostArray, weights: HostArray, most: int
) -> Basis:
    """At most `most` ranges, which are narrow where the trees took large `steps`.

    The prior is a random walk from range to range, which also moves further there.
    """
    masses = np.bincount(fine.find(values), weights, fine.size)[:-1] + 1e-9
    usual = np.sqrt(masses[:-1] + masses[1:])
    lengths = (1 - _TREES_SAY) * usual / usual.sum() + _TREES_SAY * steps / (steps.sum() or 1)
    places = np.append(0, np.cumsum(lengths / (lengths.sum() or 1)))
    is_kept = (np.diff(np.rint(places * (most - 1))) > 0) | (len(steps) < most)
    ranges = Ranges.between(fine.column, fine.edges[is_kept])
    merged = np.append(0, np.cumsum(is_kept))
    places = np.bincount(merged, places * masses) / np.bincount(merged, masses)
    kernel = np.zeros((ranges.size, ranges.size))
    # A missing value is as far from every range as the two ends are from each other.
    kernel[:-1, :-1], kernel[-1], kernel[:, -1] = -abs(places - places[:, None]), -1, -1
    kernel[-1, -1] = 0
    return _principal_shapes(ranges, kernel, values, weights)._replace(is_ordered=True)


def category_basis(
    at: int, column: Column, values: HostArray, weights: HostArray, most: int | None
) -> Basis:
    """A cell for each category that the model knows by name, or for the `most` frequent.

    All others share cell 0. So do missing values, if an unseen category is read as one.
    """
    from scipy.sparse import eye_array  # Slow to import.

    first = int(None in column.levels)
    count = sum(not isinstance(level, bytes) for level in column.levels[first:][:most])
    missing = count + 1 if first or column.unseen_is_rare else 0
    edges = np.arange(count + 1, dtype=np.float32) + np.float32(first - 0.5)
    ranges = Ranges(at, edges, np.array([*range(count + 1), 0, missing]))
    if most is None:
        return Basis(
            ranges, ranges.find(values), eye_array(ranges.size).tocsr(), np.ones(ranges.size)
        )
    return _principal_shapes(ranges, np.eye(ranges.size), values, weights)


def _principal_shapes(
    ranges: Ranges, kernel: HostArray, values: HostArray, weights: HostArray
) -> Basis:
    """The eigenfunctions of a prior covariance. They are uncorrelated, with a mean of 0."""
    rows = ranges.find(values)
    shares = np.bincount(rows, weights, ranges.size) / weights.sum()
    centring, roots = np.eye(ranges.size) - shares, np.sqrt(shares)
    kernel = centring @ kernel @ centring.T
    variances, vectors = np.linalg.eigh(kernel * np.outer(roots, roots))
    used = np.flatnonzero(variances > 1e-10)[::-1]
    shapes = kernel * roots @ vectors[:, used] / variances[used]
    shapes[shares == 0] = 0  # What training never saw has the mean effect.
    return Basis(ranges, rows, shapes, variances[used] / variances[-1])

"""Put rows into cells, and sum their values by cell."""

import numpy as np

from mgbdt.types import HostArray


def cell_sums(cells: HostArray, n_cells: int, values: HostArray, weights: HostArray) -> HostArray:
    """For each cell, the weighted sum of each column of `values`, and then the weight."""
    sums = [np.bincount(cells, weights * each, n_cells) for each in values.T]
    return np.column_stack([*sums, np.bincount(cells, weights, n_cells)])


def sums_of_others(
    cells: HostArray, values: HostArray, weights: HostArray
) -> tuple[HostArray, HostArray]:
    """For each row, the weighted sums of the other rows in its cell, and their weight."""
    sums = cell_sums(cells, cells.max() + 1, values, weights)[cells]
    return sums[:, :-1] - values * weights[:, None], sums[:, -1:] - weights[:, None]


def bin_values(values: HostArray, n_bins: int) -> HostArray:
    """Each value's bin: its own if there are few, or else its quantile's. NaN has the last."""
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.unique(ordered)
    if len(edges) > n_bins:
        edges = np.unique(ordered[np.arange(1, n_bins + 1) * len(ordered) // n_bins - 1])
    return np.asarray(edges.searchsorted(values))

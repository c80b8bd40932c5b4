"""Mean values of cells, shrunk toward 0 by empirical Bayes."""

import numpy as np

from mgbdt.types import HostArray

_LEAST_PRIOR, _MOST_PRIOR = 0.02, 200.0


def cell_sums(cells: HostArray, n_cells: int, values: HostArray, weights: HostArray) -> HostArray:
    """For each cell, the weighted sum of each column of `values`, and then the weight."""
    sums = [np.bincount(cells, weights * each, n_cells) for each in values.T]
    return np.column_stack([*sums, np.bincount(cells, weights, n_cells)])


def prior_weight(sums: HostArray, values: HostArray, weights: HostArray) -> float:
    """The variance within cells over that between them: the weight of rows that 0 counts for."""
    counts = sums[:, -1]
    n_seen, total = np.count_nonzero(counts), counts.sum()
    explained = np.sum(sums[:, :-1] ** 2 / np.maximum(counts, 1e-30)[:, None])
    within = (weights @ np.sum(values**2, axis=1) - explained) / max(len(values) - n_seen, 1)
    between = (explained - n_seen * within) / total
    if between <= 0 or n_seen == len(values):
        return _MOST_PRIOR
    return float(np.clip(within / between, _LEAST_PRIOR, _MOST_PRIOR))


def shrunk_means(sums: HostArray, prior: float) -> HostArray:
    return (sums[:, :-1] / (sums[:, -1:] + prior)).astype(np.float32)


def bin_values(values: HostArray, n_bins: int) -> HostArray:
    """Each value's bin: its own if there are few, or else its quantile's. NaN has the last."""
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.unique(ordered)
    if len(edges) > n_bins:
        edges = np.unique(ordered[np.arange(1, n_bins + 1) * len(ordered) // n_bins - 1])
    return np.asarray(edges.searchsorted(values))

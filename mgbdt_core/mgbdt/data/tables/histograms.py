"""How many rows lie in each range or category of a column, which `drift` compares new rows with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.data.tables.categories import UNSEEN
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.quantiles import SHARES
from mgbdt.types import HostArray

N_BINS = 2 * len(SHARES) + 2
OTHER, NEW, MISSING = range(N_BINS - 3, N_BINS)
"""The bins of the less common categories, of those that training lacked, and of missing values."""


def find_bins(values: HostArray, quantiles: HostArray, column: Column) -> HostArray:
    """Each value's bin. Numbers have one at each quantile, and one on either side of it."""
    if column.is_categorical:
        bins = np.where(values == UNSEEN, NEW, np.fmin(values, OTHER))
    else:
        bins = quantiles.searchsorted(values) + quantiles.searchsorted(values, "right")
    return np.where(np.isnan(values), MISSING, bins).astype(np.intp)


def count_bins(sample: HostArray, quantiles: HostArray, columns: Sequence[Column]) -> HostArray:
    """Shape (columns, bins), for a sample of the rows that a model learns from.

    A category with one row counts as new, as it would be to a model of the other rows.
    """
    counts = np.empty((len(columns), N_BINS), np.int32)
    for at, column in enumerate(columns):
        bins = find_bins(sample[:, at], quantiles[:, at], column)
        if column.n_single and not column.is_ordinal:
            bins[sample[:, at] >= len(column.levels) - column.n_single] = NEW
        counts[at] = np.bincount(bins, minlength=N_BINS)
    return counts


def check_histograms(saved: Any, n_columns: int) -> None:
    """Raise `ValueError` unless it is None, or a stack of one or two results of `count_bins`."""
    if saved is None:
        return
    if saved.dtype != np.int32 or saved.shape not in [(n, n_columns, N_BINS) for n in (1, 2)]:
        raise ValueError("the histograms don't match the columns")
    if (saved < 0).any() or not saved.any(axis=2).all():
        raise ValueError("a histogram is empty or negative")

"""Number the distinct values of an array."""

import numpy as np

from mgbdt.types import HostArray


def number_values(values: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """As `np.unique` with the inverse and the counts, but without sorting small whole numbers."""
    is_small = values.dtype.kind == "i" and values.ndim == 1 and len(values) > 0
    if not (is_small and values.min() >= 0 and values.max() < 8 * len(values)):
        return np.unique(values, return_inverse=True, return_counts=True)
    counts = np.bincount(values)
    distinct = np.flatnonzero(counts)
    numbers = np.empty(len(counts), np.intp)
    numbers[distinct] = np.arange(len(distinct))
    return distinct.astype(values.dtype), numbers[values], counts[distinct]

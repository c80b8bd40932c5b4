"""Which training rows must stay in one fold, because they see the same events."""

import numpy as np

from mgbdt.data.times import number_periods
from mgbdt.interfaces import History
from mgbdt.types import HostArray

_LARGEST_SHARE = 0.2
"""A unit with more of the rows than this would leave the folds too uneven."""


def find_units(histories: tuple[History, ...], groups: HostArray) -> HostArray:
    """Join the `groups` that share a key, or where keys are too few, a period of time."""
    from scipy.sparse import coo_array  # A process that only predicts needs no SciPy.
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(groups))
    keys = [np.where(x.stops > x.starts, x.starts, len(x.events) + rows) for x in histories]
    periods = [number_periods(x.now, rows) for x in histories if x.relation.time]
    for labels in (*keys, *periods):
        others = groups.max() + 1 + np.unique(labels, return_inverse=True)[1]
        links = coo_array((np.ones(len(rows)), (groups, others)), (others.max() + 1,) * 2)
        units: HostArray = connected_components(links, directed=False)[1][groups]
        if np.bincount(units).max() <= _LARGEST_SHARE * len(rows):
            return units
    return groups

"""Numbers that describe a column in a model file, without being those of single rows."""

from typing import TYPE_CHECKING

import numpy as np

from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.data.tables.column import Column

FEWEST_ROWS = 5
"""A model holds a value as it is only if this many training rows have it."""
_COMMON_SHARE = 1 / 32
"""That of one knot of a dense layer."""
_DAY = 86_400


def blur(values: HostArray, ordered: HostArray, column: "Column | None" = None) -> HostArray:
    """Some `values` of a sorted column, with means in place of those that few rows hold.

    The column is cut into runs of `FEWEST_ROWS` values, of which the last takes the remainder.
    Runs that overlapped could be solved for their values. A run of whole numbers or whole days
    has a whole mean, and a column that is too short for one run gives NaN. Category codes stay.
    """
    if column and column.is_categorical:
        return values
    held = ordered[: ordered.searchsorted(np.float32(np.nan))]
    if len(held) < FEWEST_ROWS:
        return np.full_like(values, np.nan)
    ranks = held.searchsorted(values)
    is_rare = (held.searchsorted(values, "right") - ranks < FEWEST_ROWS) & ~np.isnan(values)
    last = (len(held) // FEWEST_ROWS - 1) * FEWEST_ROWS
    starts = np.minimum(ranks - ranks % FEWEST_ROWS, last)
    sizes = np.where(starts == last, len(held) - last, FEWEST_ROWS)
    steps = np.arange(2 * FEWEST_ROWS)
    lowest = held[starts].astype(np.float64)
    rises = held[starts[:, None] + np.where(steps < sizes[:, None], steps, 0)] - lowest[:, None]
    means = rises.sum(axis=1) / sizes
    blurred = lowest + np.where((rises % 1).any(axis=1), means, np.rint(means))
    if column and column.holds_dates:
        # float32 keeps about a ten-millionth of a column's range.
        slack = 1e-6 * (float(held[-1]) - float(held[0]))
        is_daily = (np.abs(rises - np.rint(rises / _DAY) * _DAY) <= slack).all(axis=1)
        is_daily &= rises.max(axis=1) > _DAY / 2
        blurred = np.where(is_daily, lowest + np.rint(means / _DAY) * _DAY, blurred)
    return np.where(is_rare, blurred, values).astype(values.dtype)


def coarsen(values: HostArray, ordered: HostArray, outwards: bool = False) -> HostArray:
    """Some rising `values` of a sorted column, with those that few rows hold rounded off.

    Each moves by at most half the way to its second neighbour. The column's ends move inwards, or
    else `outwards`. The step is a power of two, so whole numbers and days stay exact in float32.
    """
    if not len(held := ordered[np.isfinite(ordered)]):
        return values
    first, stop = held.searchsorted(values), held.searchsorted(values, "right")
    spans = np.abs(held.take([first - 2, stop + 1], mode="clip").astype(np.float64) - values)
    span = np.where(spans.min(axis=0) > 0, spans.min(axis=0), spans.max(axis=0))
    steps = values / (step := np.ldexp(0.25, np.frexp(span)[1]))
    ends = [stop == len(held), first == 0] if outwards else [first == 0, stop == len(held)]
    rounded = np.select(ends, [np.ceil(steps), np.floor(steps)], np.rint(steps)) * step
    # An imputer trains on many copies of each row, so a count alone wouldn't show what is rare.
    fewest = max(FEWEST_ROWS, _COMMON_SHARE * len(held))
    is_rare = (stop - first < fewest) & (span > 0) & np.isfinite(rounded)
    return np.sort(np.where(is_rare, rounded, values)).astype(values.dtype)

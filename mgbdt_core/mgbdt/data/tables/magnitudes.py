"""Fit numbers of any size into float32 without losing their order or their resolution."""

from typing import NamedTuple

import numpy as np

from mgbdt.data.tables.blurring import coarsen
from mgbdt.data.tables.cells import EXACT_INTEGERS
from mgbdt.runtime import parallel_map, row_ranges
from mgbdt.types import HostArray

LARGEST = np.finfo(np.float32).max
_SMALLEST = np.finfo(np.float32).smallest_normal
_LINEAR_BITS = 100
_BLOCK_CELLS = 2**20


class NumberScale(NamedTuple):
    """A value x is stored as (x - offset) * 2**exponent.

    With `log_tails`, magnitudes that still lie beyond 2**±100 go on a logarithmic scale, so
    neither a huge sentinel nor a tiny p-value costs the other values their order.
    """

    offset: float = 0.0
    exponent: int = 0
    log_tails: bool = False


UNSCALED = NumberScale()


def split(values: HostArray) -> tuple[HostArray, HostArray | float]:
    """Values as the sum of two float64 parts, as one can't hold an int64. Times are seconds."""
    if values.dtype.kind in "Mm":
        seconds = values.astype(f"{values.dtype.kind}8[s]")
        nanoseconds = (values - seconds).astype("m8[ns]").astype(np.int64)
        return seconds.astype(np.int64).astype(np.float64), nanoseconds / 1e9
    if values.dtype.kind in "iu" and exceeds_float64(values):
        low = values & 2047
        return (values - low).astype(np.float64), low.astype(np.float64)
    return values.astype(np.float64, copy=False), 0.0


def exceeds_float64(values: HostArray) -> bool:
    """Whether some value is so large that float64 skips integers around it."""
    return bool(((values > EXACT_INTEGERS) | (values < -EXACT_INTEGERS)).any())


def choose_scales(table: HostArray) -> list[NumberScale]:
    """The scale of each column of a numeric table."""
    rows, width = table.shape
    if table.dtype.itemsize < 4 or table.dtype == np.float32 or rows == 0:
        return [UNSCALED] * width
    scales: list[NumberScale] = []
    step = max(1, _BLOCK_CELLS // rows)
    with np.errstate(all="ignore"):
        for start in range(0, width, step):
            high, low = split(np.sort(np.ascontiguousarray(table[:, start : start + step].T)))
            high = np.where(np.isfinite(high), high, np.nan)
            offsets = _offsets(high, low)
            exponents, tails = _exponents(np.abs(high - offsets[:, None] + low))
            scales += map(NumberScale, offsets.tolist(), exponents.tolist(), tails.tolist())
    return scales


def _offsets(high: HostArray, low: HostArray | float) -> HostArray:
    """The rounded median of each sorted row that lies far from zero for its spread, else zero."""
    values = high + low
    least, lower, median, upper, most = _quantiles(values, [0, 0.25, 0.5, 0.75, 1])
    spread = np.where(upper > lower, upper - lower, most - least)
    far = np.abs(median) > np.where(np.abs(median) >= 2**24, 1, 1024) * spread
    if not far.any():
        return np.zeros(len(high))
    for at in np.flatnonzero(far).tolist():
        median[at] = coarsen(median[at : at + 1], values[at])[0]
    rounded, centred = values.astype(np.float32), high - median[:, None] + low
    lossy = (np.abs(high - rounded + low) > 0).any(axis=1)
    # Centring on a common sentinel would merge the small values instead.
    steps = (np.diff(centred.astype(np.float32)) > 0).sum(axis=1)
    helps = (steps > 0) & (steps >= (np.diff(rounded) > 0).sum(axis=1))
    beyond = (np.abs(median) > LARGEST) | (np.abs(median) < _SMALLEST)
    helps = np.where(beyond, np.abs(median) > 1024 * (most - least), helps)
    return np.where(far & lossy & helps, median, 0.0)


def _exponents(sizes: HostArray) -> tuple[HostArray, HostArray]:
    """For rows that leave float32's range, the power of two that brings their median near 1."""
    outside = np.asarray(((sizes >= LARGEST) | ((sizes > 0) & (sizes < _SMALLEST))).any(axis=1))
    exponents = np.zeros(len(sizes), dtype=np.int64)
    if outside.any():
        nonzero = np.where(sizes[outside] > 0, sizes[outside], np.nan)
        bits = np.frexp(_quantiles(np.sort(nonzero), [0.5])[0])[1]
        exponents[outside] = np.where(np.abs(bits) > 24, -bits, 0)
    return exponents, outside


def _quantiles(ordered: HostArray, shares: list[float]) -> HostArray:
    """Quantiles of sorted rows that have NaN at their ends; np.nanquantile would loop."""
    held = ~np.isnan(ordered)
    last = np.maximum(held.sum(axis=1) - 1, 0)
    ranks = held.argmax(axis=1) + np.outer(shares, last).astype(np.intp)
    return np.take_along_axis(ordered.T, ranks, axis=0)


def narrow(values: HostArray) -> HostArray:
    """A float32 copy, in which infinities are the largest finite values."""
    narrowed = np.empty(values.shape, dtype=np.float32)
    parts = [slice(*span) for span in row_ranges(len(values), values[:1].size / 8)]
    parallel_map(lambda part: values[part].clip(-LARGEST, LARGEST, out=narrowed[part]), parts)
    return narrowed


def apply_scales(table: HostArray, scales: HostArray) -> HostArray:
    """A table as float32. `scales` has a row for each of its columns."""
    offset, exponent, log_tails = scales.T
    high, low = split(table)
    with np.errstate(all="ignore"):
        centred = high - offset + low
        if not log_tails.any():
            return narrow(centred)
        bits = np.log2(np.abs(centred)) + exponent
        tail = (2.0**_LINEAR_BITS * (np.abs(bits) - _LINEAR_BITS + 1)) ** np.sign(bits)
        linear = np.ldexp(centred, exponent.astype(np.int32))
        in_tail = (log_tails > 0) & (np.abs(bits) > _LINEAR_BITS)
        return narrow(np.where(in_tail, np.copysign(tail, centred), linear))


def undo_scales(matrix: HostArray, scales: HostArray) -> HostArray:
    """The reverse of `apply_scales`, in float64, short of adding the offsets back."""
    _, exponent, log_tails = scales.T
    stored: HostArray = matrix.astype(np.float64)
    stored[np.abs(stored) >= LARGEST] *= np.inf
    if not log_tails.any():
        return stored
    with np.errstate(all="ignore"):
        bits = np.log2(np.abs(stored))
        beyond = np.exp2(np.abs(bits) - _LINEAR_BITS) + _LINEAR_BITS - 1
        tail = np.copysign(np.exp2(np.sign(bits) * beyond - exponent), stored)
        linear = np.ldexp(stored, -exponent.astype(np.int32))
        return np.asarray(np.where((log_tails > 0) & (np.abs(bits) > _LINEAR_BITS), tail, linear))

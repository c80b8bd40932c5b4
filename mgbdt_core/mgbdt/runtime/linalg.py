"""A matrix product in which a row's result doesn't depend on the rows around it.

BLAS rounds differently at the edges of its tiles. Trees above such a product would then send a
row one way when it is predicted alone, and another way in a batch.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import kernel, read_only, subroutine
from mgbdt.runtime.processor import FUSES, HAS_WIDE_VECTORS
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray

_LANES = 16
_NARROW = (0,) * _LANES
_WIDE = _NARROW * (1 + HAS_WIDE_VECTORS)
"""As long as the widest tile whose sums fit in the registers. Its width changes no result."""
_DEPTH = 256
"""Terms summed in one pass, so that the tiles being read stay in the cache."""


def multiply(left: HostArray, right: HostArray) -> HostArray:
    """`left @ right` in float32."""
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"Can't multiply matrices of shapes {left.shape} and {right.shape}.")
    return _multiply(read_only(left), read_only(right))


def plain_product(left: HostArray, right: HostArray) -> HostArray:
    """`product` in NumPy, with the same roundings."""
    zeros = out = np.zeros((len(left), right.shape[1]), np.float32)
    for first in range(0, len(right), _DEPTH):
        sums = zeros
        for term in range(first, min(first + _DEPTH, len(right))):
            sums = _multiply_add(left[:, term, None], right[term], sums)
        out = sums + out if first else sums
    return out


def _multiply_add(one: HostArray, other: HostArray, addend: HostArray) -> HostArray:
    """`simd.multiply_add` in NumPy."""
    if not FUSES:
        return np.asarray(one * other + addend)
    exact, addend = np.multiply(one, other, dtype=np.float64), addend.astype(np.float64)
    total: HostArray = exact + addend
    share = total - exact
    lost = ((exact - (total - share)) + (addend - share)) * total
    # An inexact sum takes its odd neighbour, as rounding it again could otherwise meet a false tie.
    bits = total.view(np.int64)
    bits -= lost < 0
    bits |= np.abs(lost) > 0
    return total.astype(np.float32)


@kernel
def product(left: HostArray, right: HostArray) -> HostArray:
    """For kernels. `right` is C-ordered, and `left` may be in any order."""
    (n_rows, n_terms), width = left.shape, right.shape[1]
    out = np.empty((n_rows, width), np.float32)
    wide, whole = width - width % len(_WIDE), width - width % _LANES
    panel = np.empty((min(n_terms, _DEPTH), _LANES), np.float32)
    edge = np.empty((n_rows * (whole < width), _LANES), np.float32)
    for first in range(0, n_terms, _DEPTH):
        terms = right[first : first + _DEPTH]
        for column in range(0, wide, len(_WIDE)):
            _add_tile(left, first, terms, column, out, _WIDE)
        for column in range(wide, whole, _LANES):
            _add_tile(left, first, terms, column, out, _NARROW)
        if whole < width:
            for term in range(len(terms)):
                simd.store(panel, term * _LANES, simd.splat(np.float32(0), _LANES))
                for at in range(width - whole):
                    panel[term, at] = terms[term, whole + at]
            _add_tile(left, first, panel[: len(terms)], 0, edge, _NARROW)
    for row in range(len(edge)):
        for at in range(width - whole):
            out[row, whole + at] = edge[row, at]
    return out


_multiply = with_stand_in(plain_product)(product)


@subroutine
def _add_tile(
    left: HostArray,
    first: int,
    terms: HostArray,
    column: int,
    out: HostArray,
    lanes: tuple[int, ...],
) -> None:
    """Add `terms` times `left`'s columns from `first` to some columns, six rows at a time."""
    last, width = len(left) - 1, out.shape[1]
    for r0 in range(0, len(left), 6):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        s0: Any = simd.splat(np.float32(0), lanes)
        s1 = s2 = s3 = s4 = s5 = s0
        for term in range(len(terms)):
            factors, at = simd.load(terms, term * width + column, lanes), np.uint64(first + term)
            s0 = simd.multiply_add(left[r0, at], factors, s0)
            s1 = simd.multiply_add(left[r1, at], factors, s1)
            s2 = simd.multiply_add(left[r2, at], factors, s2)
            s3 = simd.multiply_add(left[r3, at], factors, s3)
            s4 = simd.multiply_add(left[r4, at], factors, s4)
            s5 = simd.multiply_add(left[r5, at], factors, s5)
        for step, sums in enumerate((s0, s1, s2, s3, s4, s5)):
            if r0 + step <= last:
                place = (r0 + step) * width + column
                simd.store(out, place, sums + simd.load(out, place, lanes) if first else sums)

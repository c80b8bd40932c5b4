"""A matrix product in which a row's result doesn't depend on the rows around it.

BLAS rounds differently at the edges of its tiles. Trees above such a product would then send a
row one way when it is predicted alone, and another way in a batch.
"""

from typing import Any, TypeAlias

import numpy as np

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import kernel, read_only, subroutine
from mgbdt.runtime.processor import FUSES, HAS_WIDE_VECTORS
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray

_LANES = 16
_WIDE = _LANES * (1 + HAS_WIDE_VECTORS)
"""The widest tile whose sums fit in the registers. Its width changes no result."""
_NARROW_TILE, _WIDE_TILE = (0,) * _LANES, (0,) * _WIDE
_DEPTH = 256
"""Terms summed in one pass, so that the tiles being read stay in the cache."""
_PANEL, _SUMS = _DEPTH * _WIDE, 6 * _WIDE

Matrix: TypeAlias = tuple[Any, int, int, Any, Any]
"""A pointer, the numbers of rows and columns, and the steps to the next row and column."""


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


@with_stand_in(plain_product)
def _multiply(left: HostArray, right: HostArray) -> HostArray:
    out = np.empty((len(left), right.shape[1]), np.float32)
    _fill(out, left, right)
    return out


@kernel
def _fill(out: HostArray, left: HostArray, right: HostArray) -> None:
    product(raw.pointer(out, 0), as_matrix(left), as_matrix(right))


@subroutine
def as_matrix(array: HostArray) -> Matrix:
    """A C-ordered array of two dimensions."""
    return raw.pointer(array, 0), array.shape[0], array.shape[1], array.shape[1], np.int64(1)


@subroutine
def transposed(matrix: Matrix) -> Matrix:
    return matrix[0], matrix[2], matrix[1], matrix[4], matrix[3]


@subroutine
def product(out: Any, left: Matrix, right: Matrix) -> None:
    """For kernels: write `left @ right` at a pointer, in C order."""
    factors, n_terms, width, term_step, column_step = right
    panel = raw.on_stack(out, _PANEL)
    for first in range(0, n_terms, _DEPTH):
        span, column = (first, min(first + _DEPTH, n_terms)), 0
        while column < width:
            terms, step = raw.pointer(factors, first * term_step + column * column_step), term_step
            count = _WIDE if width - column >= _WIDE else width - column
            count = _LANES if _LANES < count < _WIDE else count
            if column_step != 1 or count < _LANES:
                step = _WIDE
                for term in range(span[1] - first):
                    simd.store(panel, term * _WIDE, simd.splat(np.float32(0), _LANES))
                    for at in range(count):
                        panel[term * _WIDE + at] = terms[term * term_step + at * column_step]
                terms = panel
            target = raw.pointer(out, column), width, count
            if count > _LANES:
                _add_tile(left, span, terms, step, target, _WIDE_TILE)
            else:
                _add_tile(left, span, terms, step, target, _NARROW_TILE)
            column += count


@subroutine
def _add_tile(
    left: Matrix, span: tuple[int, int], terms: Any, step: int, target: Any, lanes: tuple[int, ...]
) -> None:
    """Add `terms` times a span of `left`'s columns to some columns, six rows at a time."""
    (values, n_rows, _, row_step, term_step), (out, width, count) = left, target
    last, sums = n_rows - 1, raw.on_stack(out, _SUMS)
    for row in range(0, n_rows, 6):
        # Rows past the last are read as the last, and not written.
        r1 = row_step * (row + 1 <= last)
        r2 = r1 + row_step * (row + 2 <= last)
        r3 = r2 + row_step * (row + 3 <= last)
        r4 = r3 + row_step * (row + 4 <= last)
        r5 = r4 + row_step * (row + 5 <= last)
        s0: Any = simd.splat(np.float32(0), lanes)
        s1 = s2 = s3 = s4 = s5 = s0
        own, at = raw.pointer(values, row * row_step + span[0] * term_step), 0
        for _ in range(span[0], span[1]):
            factors = simd.load(terms, at, lanes)
            s0 = simd.multiply_add(own[0], factors, s0)
            s1 = simd.multiply_add(own[r1], factors, s1)
            s2 = simd.multiply_add(own[r2], factors, s2)
            s3 = simd.multiply_add(own[r3], factors, s3)
            s4 = simd.multiply_add(own[r4], factors, s4)
            s5 = simd.multiply_add(own[r5], factors, s5)
            own, at = raw.pointer(own, term_step), at + step
        is_direct = (count == len(lanes)) & (span[0] == 0) & (row + 5 <= last)
        into, gap = (raw.pointer(out, row * width), width) if is_direct else (sums, len(lanes))
        simd.store(into, 0, s0)
        simd.store(into, gap, s1)
        simd.store(into, 2 * gap, s2)
        simd.store(into, 3 * gap, s3)
        simd.store(into, 4 * gap, s4)
        simd.store(into, 5 * gap, s5)
        for place in range(row, row if is_direct else row + 6):
            if place <= last:
                into, found = (
                    raw.pointer(out, place * width),
                    raw.pointer(sums, (place - row) * gap),
                )
                for at in range(count):
                    into[at] = found[at] + into[at] if span[0] else found[at]

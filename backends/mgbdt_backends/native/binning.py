"""Turn inputs into one-byte codes, laid out for the histogram kernel."""

from typing import NamedTuple

import numpy as np

from mgbdt.runtime import Rows, kernel, parallel_map, row_ranges, simd
from mgbdt.types import HostArray
from mgbdt_backends.native.edges import EDGE_SLOTS

LANES = 8
"""Columns in a group. A group's histogram fits the fastest cache, and is searched as a vector."""
_PIVOTS = 16


class Binned(NamedTuple):
    codes: HostArray
    """uint8, of shape (groups, rows, LANES)."""
    edges: HostArray
    columns: HostArray
    """The column in each lane of each group, or -1. Columns with few bins go together."""
    places: HostArray
    """Each column's group times LANES, plus its lane."""
    bin_offsets: HostArray
    """Where each group's bins start in a node's histogram."""
    has_gaps: HostArray
    """For each group."""


def bin_inputs(inputs: HostArray, edges: HostArray, rows: Rows) -> Binned:
    n_rows, n_columns = inputs.shape
    n_codes = 2 + np.count_nonzero(edges < np.inf, axis=1)
    order = np.argsort(n_codes, kind="stable")
    columns = np.append(order, [-1] * (-n_columns % LANES)).astype(np.int64).reshape(-1, LANES)
    sizes = np.where(columns < 0, 0, n_codes[columns]).max(axis=1)
    codes = np.empty((len(columns), n_rows, LANES), np.uint8)
    pivots = np.ascontiguousarray(edges[:, _PIVOTS - 1 :: _PIVOTS])
    gaps = parallel_map(
        lambda span: _encode(inputs, edges, pivots, columns, codes, *span),
        row_ranges(n_rows, 2 * n_columns),
    )
    has_gaps = rows.largest(np.any(gaps, axis=0))
    return Binned(codes, edges, columns, np.argsort(order), np.append(0, sizes.cumsum()), has_gaps)


@kernel
def _encode(
    inputs: HostArray,
    edges: HostArray,
    pivots: HostArray,
    columns: HostArray,
    codes: HostArray,
    start: int,
    stop: int,
) -> HostArray:
    """Two vector comparisons find a code: one with every 16th edge, one with the 16 it names."""
    has_gaps = np.zeros(len(columns), np.bool_)
    for first in range(start, stop, 64):
        for group in range(len(columns)):
            gaps = False
            for lane in range(LANES):
                column = max(columns[group, lane], 0)
                is_real = columns[group, lane] >= 0
                coarse = simd.load(pivots, column * _PIVOTS, _PIVOTS)
                for row in range(np.uint64(first), np.uint64(min(first + 64, stop))):
                    value = inputs[row, np.uint64(column)]
                    wide = simd.splat(value, _PIVOTS)
                    below = _PIVOTS * simd.count_true(wide > coarse)
                    fine = simd.load(edges, column * EDGE_SLOTS + below, _PIVOTS)
                    below += simd.count_true(wide > fine)
                    codes[group, row, lane] = (below + (value == value)) * is_real
                    gaps |= (value != value) & is_real
            has_gaps[group] |= gaps
    return has_gaps

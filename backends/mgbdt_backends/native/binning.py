"""Turn inputs into one-byte codes, laid out for the histogram kernel."""

from typing import NamedTuple

import numpy as np

from mgbdt.runtime import kernel, parallel_map, row_ranges, simd
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.edges import EDGE_SLOTS

LANES = 8
"""Columns in a group. A group's histogram fits the fastest cache, and is searched as a vector."""
_PIVOTS = 16


class Binned(NamedTuple):
    codes: HostArray
    """int64, of shape (groups, rows), with a byte for each lane."""
    edges: HostArray
    n_codes: HostArray
    """For each column."""
    columns: HostArray
    """The column in each lane of each group, or -1. Columns with few bins go together."""
    places: HostArray
    """Each column's group times LANES, plus its lane."""
    bin_offsets: HostArray
    """Where each group's bins start in a node's histogram."""


def bin_inputs(inputs: HostArray, edges: HostArray) -> Binned:
    """Give each value the code of its bin."""
    n_rows, n_columns = inputs.shape
    n_codes = 2 + np.count_nonzero(edges < np.inf, axis=1)
    columns, bin_offsets = group_columns(n_codes)
    codes = np.empty((len(columns), n_rows, LANES), np.uint8)
    pivots = np.ascontiguousarray(edges[:, _PIVOTS - 1 :: _PIVOTS])
    parallel_map(
        lambda span: _encode(inputs, edges, pivots, columns, codes, *span),
        row_ranges(n_rows, 2 * n_columns),
    )
    places = np.argsort(columns.ravel()[:n_columns])
    packed = codes.view(np.int64).reshape(len(columns), n_rows)
    return Binned(packed, edges, n_codes, columns, places, bin_offsets)


def group_columns(n_codes: HostArray, lanes: int = LANES) -> tuple[HostArray, HostArray]:
    """`Binned.columns` and `Binned.bin_offsets`, for columns with these numbers of codes."""
    columns = np.full((-(-len(n_codes) // lanes), lanes), -1)
    columns.flat[: len(n_codes)] = np.argsort(n_codes, kind="stable")
    bin_offsets = np.zeros(len(columns) + 1, np.int64)
    n_codes[columns].max(axis=1, where=columns >= 0, initial=0).cumsum(out=bin_offsets[1:])
    return columns, bin_offsets


@kernel
def _encode(
    inputs: HostArray,
    edges: HostArray,
    pivots: HostArray,
    columns: HostArray,
    codes: HostArray,
    start: int,
    stop: int,
) -> None:
    """Two vector comparisons find a code: one with every 16th edge, one with the 16 it names."""
    for first in range(start, stop, 64):
        for group in range(len(columns)):
            for lane in range(LANES):
                column = max(columns[group, lane], 0)
                is_real = columns[group, lane] >= 0
                coarse = simd.load(pivots, column * _PIVOTS, _PIVOTS)
                for row in range(np.uint64(first), np.uint64(min(first + 64, stop))):
                    value = inputs[row, np.uint64(column)]
                    wide = simd.splat(value, _PIVOTS)
                    below = _PIVOTS * ops.count_true(wide > coarse)
                    fine = simd.load(edges, column * EDGE_SLOTS + below, _PIVOTS)
                    below += ops.count_true(wide > fine)
                    codes[group, row, lane] = (below + (value == value)) * is_real

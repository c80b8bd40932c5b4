"""Gather the columns that a tree may split on into groups of their own.

That takes a pass over their codes, and spares every histogram the other columns.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import raw
from mgbdt.runtime.jit import subroutine
from mgbdt_backends.native.binning import LANES, Binned, group_columns

_BLOCK_ROWS = 1024
"""Their codes stay in the fastest cache while each lane is copied."""


def room_for_columns(binned: Binned, count: int) -> Binned:
    """Arrays that can hold any `count` columns, or `binned` itself if they would be no smaller."""
    if -(-count // LANES) == len(binned.columns):
        return binned
    columns, bin_offsets = group_columns(np.sort(binned.n_codes)[-count:])
    return binned._replace(
        codes=np.empty((len(columns), binned.codes.shape[1]), np.int64),
        columns=columns,
        places=np.empty_like(binned.places),
        bin_offsets=bin_offsets,
    )


@subroutine
def choose_columns(binned: Binned, allowed: Any, sampled: Binned) -> None:
    """Lay the allowed columns out in `sampled`, still in order of their bins."""
    columns, offsets = raw.pointer(binned.columns, 0), raw.pointer(sampled.bin_offsets, 0)
    place = 0
    for at in range(len(binned.places)):
        column = columns[at]
        if allowed[column]:
            raw.pointer(sampled.columns, place)[0], sampled.places[column] = column, place
            offsets[place // LANES + 1] = offsets[place // LANES] + binned.n_codes[column]
            place += 1


@subroutine
def copy_codes(binned: Binned, sampled: Binned, start: int, stop: int) -> None:
    """Fill in the codes of the chosen columns, for some rows."""
    n_rows, columns = binned.codes.shape[1], raw.pointer(sampled.columns, 0)
    for first in range(start, stop, _BLOCK_ROWS):
        count = stop - first if stop - first < _BLOCK_ROWS else _BLOCK_ROWS
        for place in range(sampled.columns.size):
            if columns[place] < 0:
                break
            origin = binned.places[columns[place]]
            source = raw.pointer(binned.codes, origin // LANES * n_rows + first)
            target = raw.pointer(sampled.codes, place // LANES * n_rows + first)
            down, up = 8 * (origin % LANES), 8 * (place % LANES)
            kept = -1 if up else 0
            for row in range(count):
                target[row] = target[row] & kept | (source[row] >> down & 255) << up

"""Gather the columns that a tree may split on into groups of their own.

That takes a pass over their codes, and spares every histogram the other columns.
"""

import numpy as np

from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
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
def choose_columns(binned: Binned, allowed: HostArray, sampled: Binned) -> None:
    """Lay the allowed columns out in `sampled`, still in order of their bins."""
    place = 0
    for column in binned.columns.flat:
        if column >= 0 and allowed[column]:
            group, lane = divmod(place, LANES)
            sampled.columns[group, lane], sampled.places[column] = column, place
            sampled.bin_offsets[group + 1] = sampled.bin_offsets[group] + binned.n_codes[column]
            place += 1


@subroutine
def copy_codes(binned: Binned, sampled: Binned, start: int, stop: int) -> None:
    """Fill in the codes of the chosen columns, for some rows."""
    for first in range(start, stop, _BLOCK_ROWS):
        rows = slice(first, min(first + _BLOCK_ROWS, stop))
        for group in range(len(sampled.columns)):
            target = sampled.codes[group, rows]
            for lane in range(LANES):
                column = sampled.columns[group, lane]
                if column < 0:
                    break
                source_group, source_lane = divmod(binned.places[column], LANES)
                source, kept = binned.codes[source_group, rows], -1 if lane else 0
                for row in range(len(target)):
                    code = source[row] >> 8 * source_lane & 255
                    target[row] = target[row] & kept | code << 8 * lane

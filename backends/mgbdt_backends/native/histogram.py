"""Sum rows' records by bin. The sums are integers, so their order doesn't matter.

A group's histogram has a record for each bin and lane, in that order.
"""

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES

_LOOK_AHEAD = 24


@subroutine
def accumulate(
    histogram: HostArray,
    codes: HostArray,
    order: HostArray,
    records: HostArray,
    start: int,
    stop: int,
    record: tuple[int, ...],
) -> None:
    """Sum the rows `order[start:stop]`, whose records are `records[start:stop]`."""
    for at in range(len(histogram)):
        histogram[at] = 0
    size, last = len(record), np.uint64(len(order) - 1)
    for place in range(np.uint64(start), np.uint64(stop)):
        simd.prefetch(codes, order[min(place + np.uint64(_LOOK_AHEAD), last)])
        row_codes = codes[order[place]]
        addend = simd.load(records, np.int64(place) * size, record)
        for lane in range(LANES):
            at = ((row_codes >> 8 * lane & 255) * LANES + lane) * size
            simd.store(histogram, at, simd.load(histogram, at, record) + addend)


@subroutine
def subtract(parent: HostArray, child: HostArray) -> None:
    """Turn a parent's histogram into that of the child's sibling."""
    for at in range(0, len(parent), LANES):
        simd.store(parent, at, simd.load(parent, at, LANES) - simd.load(child, at, LANES))

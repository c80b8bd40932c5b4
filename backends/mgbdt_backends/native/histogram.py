"""Sum rows' records by bin. The sums are integers, so their order doesn't matter.

A group's histogram has a record for each bin and lane, in that order.
"""

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES
from mgbdt_backends.native.workspace import LOOK_AHEAD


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
    size = len(record)
    for place in range(np.uint64(start), np.uint64(stop)):
        simd.prefetch(codes, order[place + np.uint64(LOOK_AHEAD)])
        row = np.int64(order[place])
        addend = simd.load(records, np.int64(place) * size, record)
        for lane in range(LANES):
            at = (simd.load_byte(codes, row, lane) * LANES + lane) * size
            simd.store(histogram, at, simd.load(histogram, at, record) + addend)


@subroutine
def subtract(parent: HostArray, child: HostArray) -> None:
    """Turn a parent's histogram into that of the child's sibling."""
    for at in range(0, len(parent), LANES):
        simd.store(parent, at, simd.load(parent, at, LANES) - simd.load(child, at, LANES))

"""Sum rows' records by bin. The sums are integers, so their order doesn't matter.

A group's histogram has a record for each bin and lane, in that order. Arguments are pointers.
"""

from typing import Any

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import subroutine
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES
from mgbdt_backends.native.workspace import LOOK_AHEAD

JOINT_ROWS = 1024
"""From this many rows on, it pays to sum columns of at most four codes jointly."""
_JOINT_ROOM = 8192


@subroutine
def clear(histogram: Any, length: int) -> None:
    for at in range(length):
        histogram[at] = 0


@subroutine
def accumulate(
    histogram: Any, n_bins: int, codes: Any, order: Any, records: Any, span: Any, record: Any
) -> None:
    """Add a span's sampled rows. `records` stand at the same places as the rows do in `order`."""
    size, start, stop = len(record), span[0], span[1]
    if n_bins <= 4 and stop - start >= JOINT_ROWS:
        _accumulate_jointly(histogram, codes, order, records, start, stop, record)
        return
    following = codes[order[start]] if start < stop else 0
    for place in range(start, stop):
        raw.prefetch(codes, order[place + LOOK_AHEAD])
        # Read a row early, so that the processor knows where the additions go well before them.
        own, following = following, codes[order[place + 1]]
        addend = simd.load(records, place * size, record)
        for lane in range(LANES):
            ops.add_into(histogram, ((own >> 8 * lane & 255) * LANES + lane) * size, addend)


@subroutine
def _accumulate_jointly(
    histogram: Any, codes: Any, order: Any, records: Any, start: int, stop: int, record: Any
) -> None:
    """Four codes make one byte, so a row takes two additions and not eight.

    Most rows are alike in such columns. They take turns among copies of the table, so that no
    addition waits for the one before.
    """
    size, table = len(record), raw.on_stack(histogram, _JOINT_ROOM)
    copies = 4 if size < 4 else 1
    clear(table, 512 * copies * size)
    for place in range(start, stop):
        raw.prefetch(codes, order[place + LOOK_AHEAD])
        joint, addend = codes[order[place]], simd.load(records, place * size, record)
        joint |= joint >> 6
        joint |= joint >> 12
        own = raw.pointer(table, (place & copies - 1) * 512 * size)
        ops.add_into(own, (joint & 255) * size, addend)
        ops.add_into(own, (256 + (joint >> 32 & 255)) * size, addend)
    for cell in range(512):
        total = simd.load(table, cell * size, record)
        for copy in range(1, copies):
            total = total + simd.load(table, (copy * 512 + cell) * size, record)
        if ops.any_set(total):  # Which also keeps to the bins that exist.
            for at in range(4):
                lane = (cell >> 8) * 4 + at
                ops.add_into(histogram, ((cell >> 2 * at & 3) * LANES + lane) * size, total)


@subroutine
def subtract(parent: Any, child: Any, length: int) -> None:
    """Turn a parent's histogram into that of the child's sibling."""
    for at in range(0, length, LANES):
        simd.store(parent, at, simd.load(parent, at, LANES) - simd.load(child, at, LANES))

"""Send nodes' rows to their children, and line up the records that histograms will read."""

from typing import Any

import numpy as np

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Splits
from mgbdt_backends.native.workspace import START, STOP, Workspace


@subroutine
def entry(by_block: HostArray, block: int, node: int) -> Any:
    """A pointer to a node's span or total in one block."""
    return raw.pointer(by_block, (block * by_block.shape[1] + node) * by_block.shape[2])


@subroutine
def node_total(totals: HostArray, node: int, record: tuple[int, ...]) -> Any:
    """The sum of a node's records."""
    total = simd.splat(np.int64(0), record)
    for block in range(len(totals)):
        total = total + simd.load(entry(totals, block, node), 0, record)
    return total


@subroutine
def partition_level(
    space: Workspace,
    binned: Binned,
    splits: Splits,
    level: int,
    n_spans: int,
    part: int,
    parts: int,
) -> None:
    """Split the rows of a level's nodes: the sampled ones, and with two spans the others too.

    Rows keep their order, which keeps later reads orderly.
    """
    (columns, codes, missing_left), spans = splits, space.spans
    order, spare = raw.pointer(space.order, 0), raw.pointer(space.spare, 0)
    first, n_tasks = 1 << level, len(spans) << level
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        block, node = task >> level, first + (task & first - 1)
        if columns[node] < 0:
            continue
        group, lane = divmod(binned.places[columns[node]], LANES)
        found = raw.pointer(binned.codes, group * len(space.order))
        # Taking 1 from the unsigned codes wraps NaN's 0 round to the far right.
        shift = np.int64(not missing_left[node])
        limit = np.uint64(codes[node] - shift)
        own, children = entry(spans, block, node), entry(spans, block, 2 * node)
        for span in range(0, 2 * n_spans, 2):
            start, stop = own[span], own[span + 1]
            cut = start
            for place in range(start, stop):
                row = order[place]
                order[cut] = spare[start + place - cut] = row
                cut += np.uint64(ops.load_byte(found, row, lane) - shift) <= limit
            ops.copy(raw.pointer(order, cut), raw.pointer(spare, start), stop - cut)
            children[span], children[span + 1] = start, cut
            children[span + 4], children[span + 5] = cut, stop


@subroutine
def choose_smaller(space: Workspace, columns: Any, level: int) -> None:
    """Of each pair of children, the smaller is summed. The other takes over its parent's slot."""
    for node in range(1 << level, 2 << level):
        if columns[node] >= 0:
            excess = 0
            for block in range(len(space.spans)):
                span = entry(space.spans, block, 2 * node)
                excess += 2 * span[STOP] - span[START] - span[STOP + 4]
            space.smaller[node] = smaller = 2 * node + (excess > 0)
            space.slots[smaller], space.slots[smaller ^ 1] = node, space.slots[node]


@subroutine
def gather_level(
    space: Workspace, columns: Any, level: int, keep: bool, part: int, parts: int
) -> None:
    """Total the records of a level's children, and if `keep`, line up those to be summed."""
    totals, record = space.totals, space.record
    first, n_tasks = 1 << level, len(space.spans) << level
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        block, node = task >> level, first + (task & first - 1)
        if columns[node] < 0:
            continue
        child = space.smaller[node]
        for _ in range(1 + (len(space.histograms) == 0)):
            total = gather(space, entry(space.spans, block, child), keep)
            simd.store(entry(totals, block, child), 0, total)
            child ^= 1
            whole = simd.load(entry(totals, block, node), 0, record)
            simd.store(entry(totals, block, child), 0, whole - total)


@subroutine
def gather(space: Workspace, span: Any, keep: bool) -> Any:
    """The total of a span's records. If `keep`, they are lined up for the histogram kernel."""
    record, size, order = space.record, len(space.record), raw.pointer(space.order, 0)
    total = simd.splat(np.int64(0), record)
    for place in range(span[START], span[STOP]):
        found = simd.load(space.records, order[place] * size, record)
        total = total + found
        if keep:
            simd.store(space.gathered, place * size, found)
    return total

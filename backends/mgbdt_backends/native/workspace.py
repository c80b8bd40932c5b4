"""The buffers in which one tree at a time is grown."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mgbdt.runtime.jit import aligned_empty
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.plan import TreePlan

HISTOGRAM_BUDGET = 2**28
"""Bytes for parents' histograms. Past it, both children are summed from their rows."""
BLOCK_ROWS = 2**15
"""Rows are partitioned within blocks of about this many, which stay in the cache for all nodes."""
_ROWS_PER_NODE = 512
_TILE_NODES = 32
LOOK_AHEAD = 24
"""Rows are fetched this many places early, so `order` may be read that far past its end."""
GAIN, COLUMN, CODE, MISSING_LEFT, MIDDLE, RIVAL = range(6)
"""The fields of a choice. The last is the best gain so far, with the groups searched before."""
START, STOP, OTHERS_START, OTHERS_STOP = range(4)
"""The fields of a span: where a node's sampled rows are in `order`, and where its others are."""


class Workspace(NamedTuple):
    """Records are as `channels.py` reads them. Nodes are numbered as in `Heap`."""

    record: tuple[int, ...]
    """As long as a record, which makes that length known when the kernels compile."""
    records: HostArray
    """For each row."""
    gathered: HostArray
    """For each place in `order`, where a histogram needs it."""
    order: HostArray
    """Row numbers, grouped by block and then by node."""
    spare: HostArray
    spans: HostArray
    """For each block and node."""
    totals: HostArray
    """A record for each block and node."""
    smaller: HostArray
    """For each split node, the child with fewer rows. Node 0 has the root."""
    slots: HostArray
    """Which of `histograms` belongs to each node."""
    histograms: HostArray
    """Shape (slots, bins × LANES × record)."""
    scratch: HostArray
    """For each thread, room for one group's histograms of the nodes that are summed together."""
    leaf_sums: HostArray
    """For each place of a leaf, its weight and then the sum of each output."""
    largest: HostArray
    """The greatest |residual| in each thread's rows."""
    choices: HostArray
    """Each group's best split, for each node of the current level."""
    bounds: HostArray
    """The least and the greatest value that each node of a monotone tree may have."""
    numbers: HostArray = np.empty(0, np.int64)
    """On a shard, each row's number in the whole table."""


def count_blocks(n_rows: int, plan: TreePlan, n_threads: int) -> int:
    """The same number for each thread, with enough rows in each for the deepest nodes."""
    size = max(BLOCK_ROWS, _ROWS_PER_NODE << plan.max_depth)
    return n_threads * max(1, round(n_rows / (size * n_threads)))


def make_workspace(
    binned: Binned, plan: TreePlan, n_threads: int = 1, n_blocks: int = 1
) -> Workspace:
    n_groups, n_rows = binned.codes.shape
    n_nodes, size = 2 ** (plan.max_depth + 1), plan.record_size
    *_, last, end = binned.bin_offsets.tolist()
    # The last level's smaller children pass through `scratch`, as nothing is subtracted from them.
    n_slots = n_nodes // 8
    if n_slots * end * LANES * size * 8 > HISTOGRAM_BUDGET:
        n_slots = 0
    tile = 2 if n_blocks <= n_threads else min(_TILE_NODES, n_nodes // 2)
    records, gathered, histograms, scratch, totals = _sums(
        (n_rows * size,),
        (n_rows * size,),
        (n_slots, end * LANES * size),
        (n_threads, tile, (end - last) * LANES * size),
        (n_blocks, n_nodes, size),
    )
    bounds = np.empty((n_nodes, 2))
    bounds[1] = -np.inf, np.inf
    return Workspace(
        record=(0,) * size,
        records=records,
        gathered=gathered,
        order=np.zeros(n_rows + LOOK_AHEAD, np.uint32)[:n_rows],
        spare=np.empty(n_rows, np.uint32),
        spans=np.empty((n_blocks, n_nodes, 4), np.int64),
        totals=totals,
        smaller=np.ones(n_nodes // 2, np.int64),
        slots=np.zeros(n_nodes, np.int64),
        histograms=histograms,
        scratch=scratch,
        leaf_sums=np.empty((n_nodes // 2, plan.tree_width + 8), np.int64),
        largest=np.empty(n_threads),
        choices=np.zeros((n_nodes // 4, n_groups, RIVAL + 1)),
        bounds=bounds,
    )


def _sums(*shapes: tuple[int, ...]) -> Iterator[HostArray]:
    """Uninitialised arrays, each of which starts on a cache line."""
    sizes = [math.prod(shape) for shape in shapes]
    room = aligned_empty(sum(sizes) + 8 * len(sizes), np.int64)
    for shape, size in zip(shapes, sizes, strict=True):
        yield room[:size].reshape(shape)
        room = room[size + -size % 8 :]

"""The buffers in which one tree at a time is grown."""

from typing import NamedTuple

import numpy as np

from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.plan import Plan

HISTOGRAM_BUDGET = 2**28
"""Bytes for parents' histograms. Past it, both children are summed from their rows."""
LOOK_AHEAD = 24
"""Rows are fetched this many places early, so `order` may be read that far past its end."""
GAIN, COLUMN, CODE, MISSING_LEFT, MIDDLE, RIVAL = range(6)
"""The fields of a choice. The last is the best gain so far, with the groups searched before."""


class Workspace(NamedTuple):
    """Records are as `channels.py` reads them. Nodes are numbered as in `Heap`."""

    record: tuple[int, ...]
    """As long as a record, which makes that length known when the kernels compile."""
    records: HostArray
    """For each row."""
    gathered: HostArray
    """For each place in `order`, where a histogram needs it."""
    order: HostArray
    """Row numbers, grouped by node."""
    spare: HostArray
    spans: HostArray
    """[node, 0] is the start and stop in `order` of its sampled rows; [node, 1], of the others."""
    totals: HostArray
    """A record for each node."""
    smaller: HostArray
    """For each split node, the child with fewer rows."""
    slots: HostArray
    """Which of `histograms` belongs to each node."""
    histograms: HostArray
    """Shape (slots, bins × LANES × record)."""
    scratch: HostArray
    """Room for one group's histogram, for each thread."""
    outputs: HostArray
    """Room for a number for each output, for each thread."""
    largest: HostArray
    """The greatest |residual| in each thread's rows."""
    choices: HostArray
    """Each group's best split, for each node of the current level."""
    bounds: HostArray
    """The least and the greatest value that each node of a monotone tree may have."""


def make_workspace(binned: Binned, plan: Plan, n_threads: int = 1) -> Workspace:
    n_groups, n_rows = binned.codes.shape
    n_nodes, size = 2 ** (plan.max_depth + 1), plan.record_size
    histogram_size = int(binned.bin_offsets[-1]) * LANES * size
    # The last level's smaller children pass through `scratch`, as nothing is subtracted from them.
    n_slots = n_nodes // 8
    if n_slots * histogram_size * 8 > HISTOGRAM_BUDGET:
        n_slots = 0
    group_size = int(binned.bin_offsets[-1] - binned.bin_offsets[-2]) * LANES * size
    bounds = np.empty((n_nodes, 2))
    bounds[1] = -np.inf, np.inf
    return Workspace(
        record=(0,) * size,
        records=_sums(1, n_rows * size)[0],
        gathered=_sums(1, n_rows * size)[0],
        order=np.zeros(n_rows + LOOK_AHEAD, np.uint32)[:n_rows],
        spare=np.empty(n_rows, np.uint32),
        spans=np.zeros((n_nodes, 2, 2), np.int64),
        totals=_sums(n_nodes, size),
        smaller=np.zeros(n_nodes // 2, np.int64),
        slots=np.zeros(n_nodes, np.int64),
        histograms=_sums(n_slots, histogram_size),
        scratch=_sums(n_threads, group_size),
        outputs=np.empty((n_threads, plan.tree_width + 8), np.int64),
        largest=np.empty(n_threads),
        choices=np.zeros((n_nodes // 4, n_groups, RIVAL + 1)),
        bounds=bounds,
    )


def _sums(count: int, length: int) -> HostArray:
    """Uninitialised, and starting on a cache line."""
    padded = np.empty(count * length + 8, np.int64)
    skip = -padded.__array_interface__["data"][0] % 64 // 8
    return padded[skip : skip + count * length].reshape(count, length)

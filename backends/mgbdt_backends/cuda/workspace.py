"""The buffers in which a batch of trees is grown, sized to fit the GPU."""

import math
from typing import Any, NamedTuple

import numpy as np

from mgbdt_backends.cuda.binning import GpuBins
from mgbdt_backends.cuda.gpu import Gpu
from mgbdt_backends.cuda.source import LANES, blocks
from mgbdt_backends.native.plan import TreePlan

LEAST_CHUNK_ROWS = 4096
"""Fewer rows wouldn't pay for a block's clearing and writing of its histogram."""
_BLOCKS_PER_PROCESSOR = 12
"""At the root. Deeper levels sum at most half as many rows."""


class GpuWorkspace(NamedTuple):
    batch_trees: int
    level_nodes: int
    """The most nodes of each tree whose histograms are built at once."""
    fields: dict[str, Any]
    """The part of the kernels' `Growth` that is room for the batch."""


def make_workspace(gpu: Gpu, binned: GpuBins, plan: TreePlan) -> GpuWorkspace:
    n_rows, n_groups = binned.fields["n_rows"], binned.fields["n_groups"]
    n_leaves, histogram_size = 2**plan.max_depth, binned.fields["n_bins"] * plan.n_channels * LANES
    # The last level and its parents must both fit. If not, nodes take turns and none is subtracted.
    level_nodes, n_slots = n_leaves // 2, n_leaves // 2 + n_leaves // 4
    room = max(1, gpu.workspace_bytes // (8 * histogram_size))
    subtracts = n_slots <= room
    if not subtracts:
        level_nodes = n_slots = min(room, level_nodes)
    per_tree: dict[str, tuple[int, Any]] = {
        "records": (plan.n_channels * n_rows, np.int64),
        "order": (2 * n_rows, np.int32),
        "spans": (2 * n_leaves, np.int32),
        "histograms": (n_slots * histogram_size, np.int64),
        "candidates": (3 * level_nodes * n_groups, np.int64),
        "bounds": (4 * n_leaves, np.float64),
        "leaves": (n_rows, np.uint16),
        "leaf_sums": ((1 + plan.tree_width) * n_leaves, np.int64),
    }
    tree_bytes = sum(size * np.dtype(kind).itemsize for size, kind in per_tree.values())
    n_batches = blocks(plan.n_trees, max(1, gpu.workspace_bytes // tree_bytes))
    batch_trees = blocks(plan.n_trees, n_batches)
    fields = {
        name: gpu.xp.empty(batch_trees * size, kind) for name, (size, kind) in per_tree.items()
    }
    blocks_per_chunk = batch_trees * n_groups * plan.n_channels
    n_chunks = max(1, _BLOCKS_PER_PROCESSOR * gpu.n_processors // blocks_per_chunk)
    chunk_rows = max(LEAST_CHUNK_ROWS, math.ceil(n_rows / n_chunks))
    fields |= {"n_slots": n_slots, "subtracts": subtracts, "chunk_rows": chunk_rows}
    return GpuWorkspace(batch_trees, level_nodes, fields)

"""The stages that a shard runs on either side of adding its sums to the other shards'.

A node's *summary* is its histogram, and then its total record.
"""

from mgbdt.runtime import kernel
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, leaf_place
from mgbdt_backends.native.histogram import accumulate
from mgbdt_backends.native.leaves import leaf_value, sum_leaf, take_off
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.splitting import search_group
from mgbdt_backends.native.workspace import Workspace


@kernel
def build_histograms(
    space: Workspace,
    binned: Binned,
    records: HostArray,
    nodes: HostArray,
    summaries: HostArray,
    part: int,
    parts: int,
) -> None:
    """Sum this shard's rows of each node."""
    size, n_tasks = LANES * len(space.record), len(binned.columns) * len(nodes)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task // len(nodes), task % len(nodes)
        low, high = binned.bin_offsets[group] * size, binned.bin_offsets[group + 1] * size
        start, stop = space.spans[nodes[at], 0, 0], space.spans[nodes[at], 0, 1]
        histogram, codes = summaries[at, low:high], binned.codes[group]
        accumulate(histogram, codes, space.order, records, start, stop, space.record)


@kernel
def search_histograms(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    step: int,
    tree: int,
    level: int,
    nodes: HostArray,
    summaries: HostArray,
    part: int,
    parts: int,
) -> None:
    """Search each node's sums over all shards, and leave the results where `split_level` looks."""
    size, n_groups = LANES * len(space.record), len(binned.columns)
    end, n_tasks = binned.bin_offsets[-1] * size, n_groups * len(nodes)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task % n_groups, task // n_groups
        low, high = binned.bin_offsets[group] * size, binned.bin_offsets[group + 1] * size
        total, place = summaries[at, end:], nodes[at] - (1 << level)
        space.gains[place, group] = 0
        if total[0] >= 2 * plan.min_weight:
            space.gains[place, group] = search_group(
                binned, plan, step, tree, nodes[at], group, summaries[at, low:high], total,
                space.record, space.choices[place, group],
            )  # fmt: skip


@kernel
def sum_leaves(
    space: Workspace,
    plan: Plan,
    leaves: HostArray,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
    sums: HostArray,
    part: int,
    parts: int,
) -> None:
    """For each leaf: the weight of this shard's rows, and then the sum of each output."""
    width = residuals.shape[1]
    for at in range(part, len(leaves), parts):
        sums[at, 0] = space.totals[leaves[at], 0]
        if plan.tree_width < len(space.record):
            for output in range(1, 1 + width):
                sums[at, output] = space.totals[leaves[at], output]
        else:
            sum_leaf(space, leaves[at], residuals, weights, scale, sums[at, 1 : 1 + width])


@kernel
def set_leaves(
    space: Workspace,
    plan: Plan,
    heap: Heap,
    step: int,
    tree: int,
    leaves: HostArray,
    residuals: HostArray,
    scale: float,
    sums: HostArray,
    part: int,
    parts: int,
) -> None:
    """Give the leaves their values, from their sums over all shards."""
    for at in range(part, len(leaves), parts):
        values = heap.values[step, tree, leaf_place(leaves[at], heap.column.shape[2])]
        for output in range(residuals.shape[1]):
            values[output] = leaf_value(plan, sums[at, 1 + output], sums[at, 0], scale)
        if step + 1 < len(plan.row_keys):
            take_off(space, leaves[at], values, residuals)

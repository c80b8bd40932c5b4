"""The stages that a shard runs on either side of adding its sums to the other shards'.

A node's *summary* is its histogram, and then its total record.
"""

from mgbdt.runtime import kernel
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, leaf_place
from mgbdt_backends.native.histogram import accumulate
from mgbdt_backends.native.leaves import leaf_value, sum_leaf, take_off
from mgbdt_backends.native.levels import split_level
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.records import gather, write_records
from mgbdt_backends.native.splitting import search_group
from mgbdt_backends.native.workspace import Workspace


@kernel
def start_tree(
    space: Workspace,
    plan: Plan,
    step: int,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
) -> None:
    """Write this shard's records, and line up those of the root."""
    write_records(space, plan, step, tree, residuals, weights, scale, 0, len(weights), 0)
    gather(space, 1, True)


@kernel
def build_histograms(
    space: Workspace,
    binned: Binned,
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
        accumulate(histogram, codes, space.order, space.gathered, start, stop, space.record)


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
        node, histogram, total = nodes[at], summaries[at, low:high], summaries[at, end:]
        search_group(
            plan, plan.monotone, step, tree, node, binned.columns[group], histogram, total,
            space.bounds[node], space.record, 0.0, space.choices[node - (1 << level), group],
        )  # fmt: skip


@kernel
def split_nodes(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    heap: Heap,
    step: int,
    tree: int,
    level: int,
    part: int,
    parts: int,
) -> None:
    """Send this shard's rows down the level's best splits."""
    split_level(space, binned, plan, heap, step, tree, level, part, parts)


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
    for at in range(part, len(leaves), parts):
        sum_leaf(space, plan, leaves[at], residuals, weights, scale, sums[at])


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
        bounds = space.bounds[leaves[at]]
        for output in range(residuals.shape[1]):
            values[output] = leaf_value(plan, sums[at, 1 + output], sums[at, 0], scale, bounds)
        if step + 1 < len(plan.row_keys):
            take_off(space, leaves[at], values, residuals)

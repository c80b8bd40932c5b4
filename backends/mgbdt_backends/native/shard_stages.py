"""The stages that a shard runs on either side of adding its sums to the other shards'.

A node's *summary* is its histogram, and then its total record.
"""

from mgbdt.runtime import kernel, raw, simd
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, splits_of
from mgbdt_backends.native.histogram import accumulate, clear
from mgbdt_backends.native.leaves import leaf_values, set_leaf, sum_leaf, take_off
from mgbdt_backends.native.levels import choose_splits
from mgbdt_backends.native.partition import (
    choose_smaller,
    entry,
    gather,
    gather_level,
    partition_level,
)
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.records import write_records
from mgbdt_backends.native.splitting import search_group
from mgbdt_backends.native.workspace import Workspace

CHOOSE, PARTITION, SMALLER, GATHER = SPLITTING = range(4)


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
    first_output = step * plan.channels.shape[1] + tree * plan.tree_width
    write_records(
        space, plan, first_output, residuals, raw.pointer(weights, 0), scale, 0, len(weights)
    )
    simd.store(entry(space.totals, 0, 1), 0, gather(space, entry(space.spans, 0, 1), True))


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
    order, records = raw.pointer(space.order, 0), raw.pointer(space.gathered, 0)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task // len(nodes), task % len(nodes)
        offset, codes = (
            binned.bin_offsets[group],
            raw.pointer(binned.codes, group * len(space.order)),
        )
        n_bins, span = binned.bin_offsets[group + 1] - offset, entry(space.spans, 0, nodes[at])
        histogram = raw.pointer(summaries[at], offset * size)
        clear(histogram, n_bins * size)
        accumulate(histogram, n_bins, codes, order, records, span, space.record)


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
    """Search each node's sums over all shards, and leave the results for `choose_splits`."""
    size, n_groups = LANES * len(space.record), len(binned.columns)
    end, n_tasks = binned.bin_offsets[-1] * size, n_groups * len(nodes)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task % n_groups, task // n_groups
        node, summary, offset = nodes[at], summaries[at], binned.bin_offsets[group]
        search_group(
            plan, plan.monotone, step * plan.n_trees + tree, node,
            raw.pointer(binned.columns, group * LANES), raw.pointer(summary, offset * size),
            binned.bin_offsets[group + 1] - offset, simd.load(summary, end, space.record),
            raw.pointer(space.bounds, 2 * node), space.record, 0.0,
            entry(space.choices, node - (1 << level), group),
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
    stage: int,
    part: int,
    parts: int,
) -> None:
    """One of the stages of `SPLITTING`, which send this shard's rows down a level's best splits."""
    splits = splits_of(heap, step, tree)
    if stage == CHOOSE and part == 0:
        choose_splits(space, plan, splits, level)
    elif stage == PARTITION:
        partition_level(
            space, binned, splits, level, 1 + (step + 1 < len(plan.row_keys)), part, parts
        )
    elif stage == SMALLER and part == 0:
        choose_smaller(space, splits[0], level)
    elif stage == GATHER:
        gather_level(space, splits[0], level, level + 1 < plan.max_depth, part, parts)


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
        own = raw.pointer(sums[at], 0)
        sum_leaf(space, plan, leaves[at], residuals, raw.pointer(weights, 0), scale, own)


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
        node = leaves[at]
        values = leaf_values(heap.values, step * plan.n_trees + tree, node)
        bounds = raw.pointer(space.bounds, 2 * node)
        set_leaf(plan, raw.pointer(sums[at], 0), residuals.shape[1], scale, bounds, values)
        if step + 1 < len(plan.row_keys):
            take_off(space.order, entry(space.spans, 0, node), values, residuals)

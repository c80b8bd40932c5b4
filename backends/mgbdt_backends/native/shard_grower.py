"""Grow trees on one shard's rows, in step with the other shards.

Every shard searches the same summed histograms, and so makes the same splits. Trees grow side by
side, so that one exchange serves a level of them all.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mgbdt.runtime import Rows, available_threads, parallel_map
from mgbdt.runtime.memory import require_memory
from mgbdt.runtime.rows import run_uniforms
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.plan import Plan, residual_scale
from mgbdt_backends.native.shard_stages import (
    SPLITTING,
    build_histograms,
    search_histograms,
    set_leaves,
    split_nodes,
    start_tree,
    sum_leaves,
)
from mgbdt_backends.native.workspace import Workspace, make_workspace

BATCH_BYTES = 2**29
"""For the trees that grow side by side. Past it, they take turns."""


class Shard(NamedTuple):
    binned: Binned
    rows: Rows
    most_rows: int
    """In any shard. All must divide the trees into the same batches."""


def grow_on_shard(shard: Shard, plan: Plan, residuals: HostArray, weights: HostArray) -> Heap:
    heap = empty_heap(plan)
    # About four copies of the widest level's: this shard's, everyone's, and those in transit.
    columns = _record_columns(shard.binned)
    summary_bytes = 8 * len(columns) * plan.record_size * 2 ** (plan.max_depth + 1)
    require_memory(
        summary_bytes,
        "Exchanging the histograms of one tree",
        "Lower max_depth or max_bins, or use fewer columns.",
    )
    row_bytes = shard.most_rows * (16 * plan.record_size + 8 + 4 * plan.tree_width)
    size = min(max(1, BATCH_BYTES // (summary_bytes + row_bytes)), plan.n_trees)
    spaces = [make_workspace(shard.binned, plan) for _ in range(size)]
    for first in range(0, plan.n_trees, size):
        trees = [
            _Tree(shard.binned, columns, plan, heap, number, space, residuals, weights)
            for number, space in zip(range(first, plan.n_trees), spaces, strict=False)
        ]
        for step in range(len(plan.row_keys)):
            _grow_round(trees, shard.rows, plan, step)
    return heap


def _grow_round(trees: list["_Tree"], rows: Rows, plan: Plan, step: int) -> None:
    def across(own: list[HostArray]) -> list[tuple[_Tree, HostArray]]:
        """Each tree with its sums over all shards."""
        summed = rows.combine(np.concatenate(own, axis=None))
        pieces = np.split(summed, np.cumsum([each.size for each in own])[:-1])
        return [(tree, pieces[at].reshape(own[at].shape)) for at, tree in enumerate(trees)]

    sampled = np.ones(rows.count, np.bool_)
    if plan.row_fraction < 1:
        sampled = run_uniforms(int(plan.row_keys[step]), rows.runs) < plan.row_fraction
    largest = rows.largest(np.array([np.abs(t.residuals).max(initial=0) for t in trees], float))
    parallel_map(lambda at: trees[at].start(step, largest[at], sampled), range(len(trees)))
    for _ in range(plan.max_depth):
        if not any(len(tree.nodes) for tree in trees):
            break
        parallel_map(lambda each: _Tree.split(*each), across(parallel_map(_Tree.build, trees)))
    parallel_map(lambda each: _Tree.finish(*each), across(parallel_map(_Tree.sum_leaves, trees)))


def _record_columns(binned: Binned) -> HostArray:
    """The column of each record in a histogram, or -1 for one that only pads its group."""
    sizes, n_codes = np.diff(binned.bin_offsets), binned.n_codes
    columns = np.repeat(binned.columns, sizes, axis=0)
    codes = np.arange(len(columns)) - np.repeat(binned.bin_offsets[:-1], sizes)
    return np.where(codes[:, None] < n_codes[columns], columns, -1).ravel()


def _with_siblings(
    nodes: HostArray, summaries: HostArray, parents: dict[int, HostArray]
) -> dict[int, HostArray]:
    """The summaries of some nodes and of their siblings, which overwrite their parents'."""
    found = dict(zip(nodes.tolist(), summaries, strict=True))
    for node in found.keys() - {1}:
        found[node ^ 1] = np.subtract(parents[node // 2], found[node], out=parents[node // 2])
    return found


def _flat(summaries: HostArray) -> HostArray:
    return summaries.reshape(len(summaries), summaries.shape[1] * summaries.shape[2])


def _by_share(stage: Callable[..., None], *args: Any) -> None:
    parts = available_threads()
    parallel_map(lambda part: stage(*args, part, parts), range(parts))


class _Tree:
    """The outputs of one tree in each round, and the growth of the current round's."""

    def __init__(
        self,
        binned: Binned,
        record_columns: HostArray,
        plan: Plan,
        heap: Heap,
        number: int,
        space: Workspace,
        residuals: HostArray,
        weights: HostArray,
    ) -> None:
        self.binned, self.plan, self.heap, self.number = binned, plan, heap, number
        self.space, self.weights, self.record_columns = space, weights, record_columns
        width = plan.tree_width
        self.residuals = residuals[:, number * width : (number + 1) * width].copy()
        # Kept, as Dask's workers hand freed memory back to the system, and new pages are slow.
        # A node's total takes the room of one more bin.
        shape = (2, 2 ** (plan.max_depth - 1), len(record_columns) + LANES, plan.record_size)
        self.built, self.searched = np.zeros(shape, np.int64)

    def start(self, step: int, largest: float, sampled: HostArray) -> None:
        space, plan, count = self.space, self.plan, len(self.weights)
        self.step, self.scale = step, residual_scale(plan.residual_bits, float(largest))
        self.level, self.nodes = 0, np.ones(1, np.int64)
        self.leaves = self.nodes[:0]
        self.own: dict[int, HostArray] = {}
        self.whole: dict[int, HostArray] = {}
        # Only the columns that this tree may split on are worth sending.
        allowed = plan.allowed[step % len(plan.allowed), self.number % plan.allowed.shape[1]]
        self.sent = np.flatnonzero(np.append(np.append(allowed, False)[self.record_columns], True))
        space.order[:] = np.concatenate([np.flatnonzero(sampled), np.flatnonzero(~sampled)])
        space.spans[0, 1] = 0, sampled.sum(), sampled.sum(), count
        start_tree(space, plan, step, self.number, self.residuals, self.weights, self.scale)

    def build(self) -> HostArray:
        """This shard's summaries of the root, or of the level's left children.

        Of two siblings, each shard sums the one that is smaller for it, and subtracts.
        """
        space = self.space
        nodes = space.smaller[self.nodes[::2] // 2] if self.level else self.nodes
        built = self.built[2**self.level // 2 :][: len(nodes)]
        _by_share(build_histograms, space, self.binned, nodes, _flat(built))
        built[:, -LANES] = space.totals[0, nodes]
        summaries = built.take(self.sent, axis=1)
        self.own = _with_siblings(nodes, summaries, self.own)
        lefts = [self.own[node] for node in self.nodes[::2].tolist()]
        return np.stack(lefts) if lefts else summaries

    def split(self, summed: HostArray) -> None:
        place = self.space, self.binned, self.plan
        where, nodes = (self.step, self.number, self.level), self.nodes
        self.whole = _with_siblings(nodes[::2], summed, self.whole)
        if len(nodes):
            whole = self.searched[: len(nodes)]
            for histogram, node in zip(whole, nodes.tolist(), strict=True):
                histogram[self.sent] = self.whole[node]
            _by_share(search_histograms, *place, *where, nodes, _flat(whole))
            for stage in SPLITTING:
                _by_share(split_nodes, *place, self.heap, *where, stage)
        splits = self.heap.column[self.step, self.number, nodes] >= 0
        self.level, self.nodes = self.level + 1, (2 * nodes[splits, None] + (0, 1)).ravel()
        self.leaves = np.append(self.leaves, nodes[~splits])

    def sum_leaves(self) -> HostArray:
        self.leaves = np.append(self.leaves, self.nodes)
        sums = np.zeros((len(self.leaves), 1 + self.plan.tree_width), np.int64)
        rows = self.residuals, self.weights, self.scale
        _by_share(sum_leaves, self.space, self.plan, self.leaves, *rows, sums)
        return sums

    def finish(self, sums: HostArray) -> None:
        tree = self.space, self.plan, self.heap, self.step, self.number
        _by_share(set_leaves, *tree, self.leaves, self.residuals, self.scale, sums)

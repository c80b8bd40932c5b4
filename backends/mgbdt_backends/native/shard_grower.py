"""Grow trees on one shard's rows, in step with the other shards.

A shard runs the local grower's stages, and adds its sums to the other shards' between them. Every
shard then searches the same histograms, and so makes the same splits. Trees grow side by side, so
that one exchange serves a level of them all. A node's *summary* is its histogram, followed by its
total record.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mgbdt.runtime import Rows, available_threads, kernel, parallel_map, raw, simd
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.grower import TreeJob, run_together
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.histogram import accumulate, clear
from mgbdt_backends.native.partition import entry
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.splitting import search_group
from mgbdt_backends.native.stages import EACH_LEVEL, stage_names
from mgbdt_backends.native.workspace import Workspace, make_workspace

BATCH_BYTES = 2**29
"""The memory for the trees that grow side by side. Past it, they take turns."""


class ShardBins(NamedTuple):
    binned: Binned
    rows: Rows
    most_rows: int
    """In any shard. All must divide the trees into the same batches."""


def grow_on_shard(
    shard: ShardBins, plan: TreePlan, residuals: HostArray, weights: HostArray
) -> Heap:
    """All the trees of a plan."""
    (binned, rows, most_rows), heap = shard, empty_heap(plan)
    # About four copies of the widest level's: this shard's, everyone's, and those in transit.
    columns = _record_columns(binned)
    summary_bytes = 8 * len(columns) * plan.record_size * 2 ** (plan.max_depth + 1)
    require_memory(
        summary_bytes,
        "Exchanging the histograms of one tree",
        "Lower max_depth or max_bins, or use fewer columns.",
    )
    row_bytes = most_rows * (16 * plan.record_size + 8 + 4 * plan.tree_width)
    size = min(max(1, BATCH_BYTES // (summary_bytes + row_bytes)), plan.n_trees)
    numbers = np.concatenate([np.arange(first, first + count) for first, count in rows.runs])
    spaces = [
        make_workspace(binned, plan, max(1, available_threads() // size))._replace(numbers=numbers)
        for _ in range(size)
    ]
    for first in range(0, plan.n_trees, size):
        jobs = (
            TreeJob(space, binned, binned, plan, heap, at, plan.of_tree(residuals, at), weights)
            for at, space in zip(range(first, plan.n_trees), spaces, strict=False)
        )
        trees = [_ShardTree(job, columns) for job in jobs]
        for step in range(len(plan.row_keys)):
            _grow_round(trees, rows, plan, step)
    return heap


def _grow_round(trees: list["_ShardTree"], rows: Rows, plan: TreePlan, step: int) -> None:
    def exchange(before: Callable[..., HostArray], after: Callable[..., None]) -> None:
        """Give `after` what `before` returns for its tree, summed over all shards."""
        own = parallel_map(before, trees)
        summed = rows.combine(np.concatenate(own, axis=None))
        pieces = np.split(summed, np.cumsum([each.size for each in own])[:-1])
        parallel_map(lambda i: after(trees[i], pieces[i].reshape(own[i].shape)), range(len(own)))

    largest = rows.largest(np.array([np.abs(t.job.residuals).max(initial=0) for t in trees], float))
    parallel_map(lambda at: trees[at].start(step, largest[at]), range(len(trees)))
    for _ in range(plan.max_depth):
        if any(len(tree.nodes) for tree in trees):
            exchange(_ShardTree.build, _ShardTree.split)
    exchange(_ShardTree.sum_leaves, _ShardTree.finish)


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


class _ShardTree:
    """One tree of each round, as it grows on this shard."""

    def __init__(self, job: TreeJob, record_columns: HostArray) -> None:
        self.job, self.record_columns, self.stages = job, record_columns, stage_names(job.plan)
        # These are reused, as Dask's workers hand freed memory back, and new pages are slow.
        # A node's total takes the room of one more bin.
        shape = (2 ** (job.plan.max_depth - 1), len(record_columns) + LANES, job.plan.record_size)
        self.built, self.searched = np.zeros((2, *shape), np.int64)

    def start(self, step: int, largest: float) -> None:
        """Write the rows' records, on the scale of the `largest` residual of any shard."""
        self.step, self.level, self.nodes = step, 0, np.ones(1, np.int64)
        self.own: dict[int, HostArray] = {}
        self.whole: dict[int, HostArray] = {}
        # Only the columns that this tree may split on are worth sending.
        allowed = self.job.plan.allowed
        allowed = allowed[step % len(allowed), self.job.tree % allowed.shape[1]]
        self.sent = np.flatnonzero(np.append(np.append(allowed, False)[self.record_columns], True))
        self.job.space.largest[:] = largest
        self._run("records", "records")

    def build(self) -> HostArray:
        """This shard's summaries of the root, or of the level's left children.

        Of two siblings, each shard sums the one that is smaller for it, and subtracts.
        """
        space = self.job.space
        nodes = space.smaller[self.nodes[::2] // 2] if self.level else self.nodes
        is_whole = self.level == 0 and self.job.plan.row_fraction == 1
        built = self.built[: len(nodes)]
        self._share(_build, nodes, built, space.records if is_whole else space.gathered)
        built[:, -LANES] = space.totals[0, nodes]
        summaries = built.take(self.sent, axis=1)
        self.own = _with_siblings(nodes, summaries, self.own)
        lefts = [self.own[node] for node in self.nodes[::2].tolist()]
        return np.stack(lefts) if lefts else summaries

    def split(self, summed: HostArray) -> None:
        """Search the level's summaries over all shards, and send the rows down its best splits."""
        job, nodes = self.job, self.nodes
        self.whole = _with_siblings(nodes[::2], summed, self.whole)
        for summary, node in zip(self.searched, nodes.tolist(), strict=False):
            summary[self.sent] = self.whole[node]
        index = self.step * job.plan.n_trees + job.tree
        self._share(_search, nodes, self.searched, job.plan, index, self.level)
        self._run("choose", "gather", self.level)
        splits = job.heap.column[self.step, job.tree, nodes] >= 0
        self.level, self.nodes = self.level + 1, (2 * nodes[splits, None] + (0, 1)).ravel()

    def sum_leaves(self) -> HostArray:
        self.job.space.leaf_sums.fill(0)
        self._run("sums", "sums")
        return self.job.space.leaf_sums

    def finish(self, sums: HostArray) -> None:
        self.job.space.leaf_sums[:] = sums
        self._run("leaves", "residuals")

    def _run(self, first: str, last: str, level: int = 0) -> None:
        """Run the local grower's stages from `first` to `last`."""
        before = self.step * len(self.stages) + level * len(EACH_LEVEL)
        start, end = (before + self.stages.index(name) for name in (first, last))
        run_together(self.job, start, end + 1)

    def _share(self, work: Callable[..., None], *arguments: Any) -> None:
        space, binned, parts = self.job.space, self.job.binned, available_threads()
        parallel_map(lambda part: work(space, binned, *arguments, part, parts), range(parts))


@kernel
def _build(
    space: Workspace,
    binned: Binned,
    nodes: HostArray,
    summaries: HostArray,
    records: HostArray,
    part: int,
    parts: int,
) -> None:
    """Sum this shard's rows of each node."""
    size, n_tasks = LANES * len(space.record), len(binned.columns) * len(nodes)
    order, addends = raw.pointer(space.order, 0), raw.pointer(records, 0)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task // len(nodes), task % len(nodes)
        offset = binned.bin_offsets[group]
        codes = raw.pointer(binned.codes, group * len(space.order))
        n_bins, span = binned.bin_offsets[group + 1] - offset, entry(space.spans, 0, nodes[at])
        histogram = entry(summaries, at, offset * LANES)
        clear(histogram, n_bins * size)
        accumulate(histogram, n_bins, codes, order, addends, span, space.record)


@kernel
def _search(
    space: Workspace,
    binned: Binned,
    nodes: HostArray,
    summaries: HostArray,
    plan: TreePlan,
    index: int,
    level: int,
    part: int,
    parts: int,
) -> None:
    """Find each group's best split of each node, for the stage that chooses among them."""
    n_groups, end = len(binned.columns), binned.bin_offsets[-1] * LANES
    n_tasks = n_groups * len(nodes)
    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, at = task % n_groups, task // n_groups
        node, offset = nodes[at], binned.bin_offsets[group]
        search_group(
            plan, plan.monotone, index, node, raw.pointer(binned.columns, group * LANES),
            entry(summaries, at, offset * LANES), binned.bin_offsets[group + 1] - offset,
            simd.load(entry(summaries, at, end), 0, space.record),
            raw.pointer(space.bounds, 2 * node), space.record, 0.0,
            entry(space.choices, node - (1 << level), group),
        )  # fmt: skip

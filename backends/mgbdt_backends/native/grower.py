"""Run the stages in order: with a tree to each thread, or with all threads on each tree."""

from collections.abc import Callable
from queue import SimpleQueue
from time import sleep
from typing import NamedTuple

import numpy as np

from mgbdt.runtime import available_threads, parallel_map
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.roots import TREES, Roots, can_share_roots
from mgbdt_backends.native.sampling import room_for_columns
from mgbdt_backends.native.stages import DONE, OPENING, run_stages, stage_names
from mgbdt_backends.native.workspace import Workspace, count_blocks, make_workspace

_CELLS_PER_THREAD = 100_000
"""Histogram updates at the root that pay for one more thread on a tree."""
_CELLS_PER_CALL = 50_000_000
"""Python handles Ctrl-C only between kernels, so none may run for long."""


class TreeJob(NamedTuple):
    """What `run_stages` needs to grow one tree of each round, in the order of its arguments."""

    space: Workspace
    binned: Binned
    sampled: Binned
    plan: TreePlan
    heap: Heap
    tree: int
    residuals: HostArray
    """A copy of this tree's outputs, from which each round takes its values."""
    weights: HostArray
    has_root: bool = False


def grow(binned: Binned, plan: TreePlan, residuals: HostArray, weights: HostArray) -> Heap:
    """All the trees of a plan."""
    heap, n_threads = empty_heap(plan), available_threads()
    together = TREES if can_share_roots(binned, plan, n_threads) else 1
    idle: SimpleQueue[_Grower] = SimpleQueue()
    for _ in range(min(n_threads, plan.n_trees)):
        idle.put(_Grower(binned, plan, together, max(1, n_threads // plan.n_trees)))

    def boost_outputs(first: int) -> None:
        grower = idle.get()
        try:
            grower.boost(
                heap, range(first, min(first + together, plan.n_trees)), residuals, weights
            )
        finally:
            idle.put(grower)

    parallel_map(boost_outputs, range(0, plan.n_trees, together))
    return heap


class _Grower:
    """Takes one tree, or a few that share their roots, through all rounds."""

    def __init__(self, binned: Binned, plan: TreePlan, n_trees: int, most_threads: int) -> None:
        self.binned, self.plan, self.n_stages = binned, plan, len(stage_names(plan))
        self.sampled = room_for_columns(binned, int(np.count_nonzero(plan.allowed[0, 0])))
        n_bins = int(self.sampled.bin_offsets[-1])
        cells = LANES * (self.sampled.codes.size + 16 * n_bins) * plan.n_channels // 2
        parts = max(1, min(most_threads, cells // _CELLS_PER_THREAD))
        self.stages_per_call = max(1, self.n_stages * _CELLS_PER_CALL // cells)
        layout = parts, count_blocks(binned.codes.shape[1], plan, parts)
        self.spaces = [make_workspace(self.sampled, plan, *layout) for _ in range(n_trees)]

    def boost(self, heap: Heap, trees: range, residuals: HostArray, weights: HostArray) -> None:
        plan, bins = self.plan, (self.binned, self.sampled)
        has_root = len(trees) == TREES and len(self.spaces[0].histograms) > 0
        jobs = [
            TreeJob(space, *bins, plan, heap, at, plan.of_tree(residuals, at), weights, has_root)
            for at, space in zip(trees, self.spaces, strict=False)
        ]
        end = self.n_stages * len(plan.row_keys)
        if not has_root:
            self._advance(jobs, 0, end)
            return
        roots = Roots(self.binned, self.spaces)
        for start in range(0, end, self.n_stages):
            self._advance(jobs, start, start + len(OPENING))
            roots.build()
            self._advance(jobs, start + len(OPENING), start + self.n_stages)

    def _advance(self, jobs: list[TreeJob], start: int, stop: int) -> None:
        for job in jobs:
            for first in range(start, stop, self.stages_per_call):
                run_together(job, first, min(first + self.stages_per_call, stop))


def run_together(job: TreeJob, start: int, stop: int) -> None:
    """Run a range of a tree's stages on its threads. None waits for one that hasn't started."""
    parts = len(job.space.largest)
    counts = np.full(DONE + 1, start * parts)
    run: Callable[..., int] = run_stages

    def work(_: int) -> None:
        check_cancelled()
        held = -1
        while (held := run(*job, counts, stop * parts, held)) >= 0:
            check_cancelled()
            sleep(0)

    parallel_map(work, range(parts))

"""Run the stages in order: with a tree to each thread, or with all threads on each tree."""

from collections.abc import Callable
from queue import SimpleQueue
from time import sleep
from typing import Any

import numpy as np

from mgbdt.runtime import available_threads, parallel_map
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.roots import TREES, Roots, can_share_roots
from mgbdt_backends.native.sampling import room_for_columns
from mgbdt_backends.native.stages import DONE, OPENING, run_stages, stage_names
from mgbdt_backends.native.workspace import Workspace, count_blocks, make_workspace

_CELLS_PER_THREAD = 100_000
"""Histogram updates at the root that pay for one more thread on a tree."""
_CELLS_PER_CALL = 50_000_000
"""Python handles Ctrl-C only between kernels, so none may run for long."""


def grow(binned: Binned, plan: Plan, residuals: HostArray, weights: HostArray) -> Heap:
    """All the trees of a plan."""
    heap, n_stages, n_workers = empty_heap(plan), len(stage_names(plan)), available_threads()
    n_sampled = int(np.count_nonzero(plan.allowed[0, 0]))
    rooms = [room_for_columns(binned, n_sampled) for _ in range(min(n_workers, plan.n_trees))]
    cells = (
        LANES * (rooms[0].codes.size + 16 * int(rooms[0].bin_offsets[-1])) * plan.n_channels // 2
    )
    parts = max(1, min(n_workers // plan.n_trees, cells // _CELLS_PER_THREAD))
    n_blocks, end = count_blocks(len(weights), plan, parts), n_stages * len(plan.row_keys)
    stages_per_call = max(1, n_stages * _CELLS_PER_CALL // cells)
    together = TREES if can_share_roots(binned, plan, n_workers) else 1
    idle: SimpleQueue[tuple[list[Workspace], Binned]] = SimpleQueue()
    for room in rooms:
        idle.put(([make_workspace(room, plan, parts, n_blocks) for _ in range(together)], room))

    def advance(jobs: list[tuple[Any, ...]], start: int, stop: int) -> None:
        for job in jobs:
            for first in range(start, stop, stages_per_call):
                run_together(job, first, min(first + stages_per_call, stop), parts)

    def boost_outputs(first: int) -> None:
        spaces, sampled = idle.get()
        try:
            has_root = (
                together > 1 and first + together <= plan.n_trees and len(spaces[0].histograms) > 0
            )
            jobs = [
                (
                    space,
                    binned,
                    sampled,
                    plan,
                    heap,
                    tree,
                    _own(residuals, plan, tree),
                    weights,
                    has_root,
                )
                for tree, space in zip(range(first, plan.n_trees), spaces, strict=False)
            ]
            if not has_root:
                return advance(jobs, 0, end)
            roots = Roots(binned, spaces)
            for start in range(0, end, n_stages):
                advance(jobs, start, start + len(OPENING))
                roots.build()
                advance(jobs, start + len(OPENING), start + n_stages)
        finally:
            idle.put((spaces, sampled))

    parallel_map(boost_outputs, range(0, plan.n_trees, together))
    return heap


def run_together(job: Any, start: int, stop: int, parts: int) -> None:
    """Run a range of a tree's stages on `parts` threads. None waits for one that hasn't started."""
    counts = np.full(DONE + 1, start * parts)
    run: Callable[..., int] = run_stages

    def work(_: int) -> None:
        check_cancelled()
        held = -1
        while (held := run(*job, counts, stop * parts, held)) >= 0:
            check_cancelled()
            sleep(0)

    parallel_map(work, range(parts))


def _own(residuals: HostArray, plan: Plan, tree: int) -> HostArray:
    return residuals[:, tree * plan.tree_width : (tree + 1) * plan.tree_width].copy()

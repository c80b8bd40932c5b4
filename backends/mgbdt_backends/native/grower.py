"""Run the stages in order: with a tree to each thread, or with all threads on each tree."""

from functools import partial
from queue import SimpleQueue

from mgbdt.runtime import available_threads, parallel_map
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.sampling import room_for_columns
from mgbdt_backends.native.stages import count_stages, run_stages
from mgbdt_backends.native.workspace import Workspace, make_workspace

_CELLS_PER_THREAD = 150_000
"""Histogram updates at the root that pay for one more thread on a tree."""
_CELLS_PER_CALL = 50_000_000
"""Python handles Ctrl-C only between kernels, so none may run for long."""


def grow(binned: Binned, plan: Plan, residuals: HostArray, weights: HostArray) -> Heap:
    """All the trees of a plan."""
    heap, n_stages = empty_heap(plan), count_stages(plan)
    n_sampled, n_workers = int(plan.allowed[0, 0].sum()), available_threads()
    rooms = [room_for_columns(binned, n_sampled) for _ in range(min(n_workers, plan.n_trees))]
    cells = LANES * (rooms[0].codes.size + 16 * rooms[0].bin_offsets[-1]) * plan.record_size // 2
    parts = int(max(1, min(n_workers // plan.n_trees, cells // _CELLS_PER_THREAD)))
    # Threads that share a tree wait for each other after every stage.
    stages_per_call = 1 if parts > 1 else n_stages * max(1, _CELLS_PER_CALL // cells)
    end = n_stages * len(plan.row_keys)
    idle: SimpleQueue[tuple[Workspace, Binned]] = SimpleQueue()
    for room in rooms:
        idle.put((make_workspace(room, plan, parts), room))

    def boost_outputs(tree: int) -> None:
        own = residuals[:, tree * plan.tree_width : (tree + 1) * plan.tree_width].copy()
        space, sampled = idle.get()
        try:
            for first in range(0, end, stages_per_call):
                check_cancelled()
                stages = first, min(first + stages_per_call, end)
                job = space, binned, sampled, plan, heap, tree, own, weights, n_stages, stages
                parallel_map(partial(run_stages, *job, parts=parts), range(parts))
        finally:
            idle.put((space, sampled))

    parallel_map(boost_outputs, range(plan.n_trees))
    return heap

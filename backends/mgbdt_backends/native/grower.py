"""Run the stages in order: with a tree to each thread, or with all threads on each tree."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from mgbdt.runtime import available_threads, kernel, parallel_map, row_ranges
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap, empty_heap
from mgbdt_backends.native.leaves import finish_leaves
from mgbdt_backends.native.levels import search_level, split_level
from mgbdt_backends.native.plan import Plan, residual_scale
from mgbdt_backends.native.records import largest_magnitude, start_root, write_records
from mgbdt_backends.native.workspace import Workspace, make_workspace

_CELLS_PER_THREAD = 150_000
"""Histogram updates at the root that pay for one more thread on a tree."""
_CELLS_PER_CALL = 50_000_000
"""Python handles Ctrl-C only between kernels, so none may run for long."""


def grow(binned: Binned, plan: Plan, residuals: HostArray, weights: HostArray) -> Heap:
    heap = empty_heap(plan)
    n_rounds = len(plan.row_keys)
    cells = (binned.codes.size + 16 * LANES * binned.bin_offsets[-1]) * plan.n_channels // 2
    rounds_per_call = max(1, _CELLS_PER_CALL // cells)
    idle: SimpleQueue[Workspace] = SimpleQueue()
    most_parts = max(1, min(available_threads() // plan.n_trees, cells // _CELLS_PER_THREAD))
    for _ in range(min(available_threads(), plan.n_trees)):
        idle.put(make_workspace(binned, plan, most_parts))

    def boost_outputs(tree: int) -> None:
        own = residuals[:, tree * plan.tree_width : (tree + 1) * plan.tree_width].copy()
        space = idle.get()
        try:
            for step in range(0, n_rounds, rounds_per_call):
                check_cancelled()
                stop = min(step + rounds_per_call, n_rounds)
                run = _grow_alone if most_parts == 1 else _grow_together
                run(space, binned, plan, heap, tree, own, weights, step, stop)
        finally:
            idle.put(space)

    parallel_map(boost_outputs, range(plan.n_trees))
    return heap


@kernel
def _grow_alone(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    heap: Heap,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    first_step: int,
    stop_step: int,
) -> None:
    # As literals, these would compile each stage a second time.
    zero: Any = np.int64(0)
    one: Any = np.int64(1)
    for step in range(first_step, stop_step):
        scale = residual_scale(plan.residual_bits, largest_magnitude(residuals))
        write_records(space, plan, step, tree, residuals, weights, scale, zero, len(weights))
        start_root(space, plan, step, zero)
        for level in range(plan.max_depth):
            search_level(space, binned, plan, heap, step, tree, level, zero, one)
            split_level(space, binned, plan, heap, step, tree, level, zero, one)
        finish_leaves(space, plan, heap, step, tree, residuals, weights, scale, zero, one)


def _grow_together(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    heap: Heap,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    first_step: int,
    stop_step: int,
) -> None:
    parts, spans = len(space.scratch), row_ranges(*residuals.shape)

    def by_share(stage: Callable[..., None], *args: Any) -> None:
        parallel_map(lambda part: stage(*args, part, parts), range(parts))

    def by_rows(stage: Callable[..., None], *args: Any) -> None:
        parallel_map(lambda span: stage(*args, *span), spans)

    for step in range(first_step, stop_step):
        largest = max(parallel_map(lambda span: largest_magnitude(residuals[slice(*span)]), spans))
        scale = residual_scale(plan.residual_bits, largest)
        by_rows(write_records, space, plan, step, tree, residuals, weights, scale)
        start_root(space, plan, step, 0)
        for level in range(plan.max_depth):
            by_share(search_level, space, binned, plan, heap, step, tree, level)
            by_share(split_level, space, binned, plan, heap, step, tree, level)
        by_share(finish_leaves, space, plan, heap, step, tree, residuals, weights, scale)

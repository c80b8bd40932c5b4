"""Give a grown tree's leaves their values."""

import numpy as np

from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.heap import Heap, leaf_place
from mgbdt_backends.native.levels import exists
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.records import fixed_point
from mgbdt_backends.native.workspace import Workspace


@subroutine
def leaf_value(plan: Plan, total: int, weight: int, scale: float, bounds: HostArray) -> float:
    """What a leaf with these fixed-point sums adds to one output."""
    if weight <= 0:
        return 0.0
    if plan.monotone is None:
        return plan.learning_rate * (total / scale) / (weight / plan.weight_scale + plan.l2)
    value = min(max(total / (weight + plan.l2 * plan.weight_scale), bounds[0]), bounds[1])
    return plan.learning_rate * (value * plan.weight_scale / scale)


@subroutine
def sum_leaf(
    space: Workspace,
    node: int,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
    sums: HostArray,
) -> None:
    """Sum every output over a leaf's sampled rows, where its record holds only a sketch."""
    for output in range(len(sums)):
        sums[output] = 0
    for row in space.order[space.spans[node, 0, 0] : space.spans[node, 0, 1]]:
        factor = np.float64(weights[row]) * scale
        for output in range(len(sums)):
            sums[output] += fixed_point(factor * residuals[row, output])


@subroutine
def take_off(space: Workspace, node: int, values: HostArray, residuals: HostArray) -> None:
    """Subtract a leaf's values from the residuals of all its rows."""
    for span in range(2):
        rows = space.order[space.spans[node, span, 0] : space.spans[node, span, 1]]
        if residuals.shape[1] == 1:
            value = values[0]
            for row in rows:
                residuals[row, 0] -= value
        else:
            for row in rows:
                for output in range(residuals.shape[1]):
                    residuals[row, output] -= values[output]


@subroutine
def finish_leaves(
    space: Workspace,
    plan: Plan,
    heap: Heap,
    step: int,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
    part: int,
    parts: int,
) -> None:
    column, size = heap.column[step, tree], 1 << plan.max_depth
    sums = space.outputs[part, : residuals.shape[1]]
    for node in range(1 + part, 2 * size, parts):
        if not exists(column, node) or (node < size and column[node] >= 0):
            continue
        if plan.tree_width < len(space.record):
            for output in range(len(sums)):
                sums[output] = space.totals[node, 1 + output]
        else:
            sum_leaf(space, node, residuals, weights, scale, sums)
        values = heap.values[step, tree, leaf_place(node, size)]
        weight, bounds = space.totals[node, 0], space.bounds[node]
        for output in range(len(sums)):
            values[output] = leaf_value(plan, sums[output], weight, scale, bounds)
        if step + 1 < len(plan.row_keys):
            take_off(space, node, values, residuals)

"""Give a grown tree's leaves their values."""

import numpy as np

from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.channels import channel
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
    plan: Plan,
    node: int,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
    sums: HostArray,
) -> None:
    """Write the weight of a leaf's sampled rows, and then the sum of each output."""
    is_sketched = plan.tree_width >= plan.n_channels
    for number in range(1 + residuals.shape[1]):
        is_known = number == 0 or not is_sketched
        sums[number] = channel(space.totals[node], number, plan.count_bits) if is_known else 0
    if not is_sketched:
        return
    sums = sums[1 : 1 + residuals.shape[1]]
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
    sums = space.outputs[part]
    for node in range(1 + part, 2 * size, parts):
        if not exists(column, node) or (node < size and column[node] >= 0):
            continue
        sum_leaf(space, plan, node, residuals, weights, scale, sums)
        values = heap.values[step, tree, leaf_place(node, size)]
        for output in range(residuals.shape[1]):
            values[output] = leaf_value(plan, sums[1 + output], sums[0], scale, space.bounds[node])
        if step + 1 < len(plan.row_keys):
            take_off(space, node, values, residuals)

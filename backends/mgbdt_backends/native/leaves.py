"""Give a grown tree's leaves their values."""

from typing import Any

import numpy as np

from mgbdt.runtime import raw
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.heap import exists, leaf_place
from mgbdt_backends.native.partition import entry, node_total
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.records import fixed_point
from mgbdt_backends.native.workspace import START, STOP, Workspace


@subroutine
def is_leaf(columns: Any, node: int, depth: int) -> bool:
    return exists(columns, node) and (node >> depth > 0 or columns[node] < 0)


@subroutine
def leaf_values(values: HostArray, index: int, node: int) -> Any:
    """A pointer into `Heap.values`. `index` numbers the tree through all rounds."""
    size, width = values.shape[2], values.shape[3]
    return raw.pointer(values, (index * size + leaf_place(node, size)) * width)


@subroutine
def sum_leaf(
    space: Workspace,
    plan: TreePlan,
    node: int,
    residuals: HostArray,
    weights: Any,
    scale: float,
    sums: Any,
) -> None:
    """Write the weight of a leaf's sampled rows, and then the sum of each output."""
    total, width = node_total(space.totals, node, space.record), residuals.shape[1]
    if len(space.record) == 1:
        packed = ops.lane(total, 0)
        sums[0], sums[1] = packed & (1 << plan.count_bits) - 1, packed >> plan.count_bits
        return
    is_sketched, order = plan.tree_width >= plan.n_channels, raw.pointer(space.order, 0)
    for channel in range(1 + width):
        sums[channel] = 0 if is_sketched and channel else ops.lane(total, channel)
    for block in range(len(space.spans) * is_sketched):
        span = entry(space.spans, block, node)
        for place in range(span[START], span[STOP]):
            own = raw.pointer(residuals, order[place] * width)
            factor = np.float64(weights[order[place]]) * scale
            for output in range(width):
                sums[1 + output] += fixed_point(factor * own[output])


@subroutine
def set_leaf(plan: TreePlan, sums: Any, width: int, scale: float, bounds: Any, values: Any) -> None:
    """Write what a leaf with these fixed-point sums adds to each output."""
    weight = sums[0]
    for output in range(width):
        total = sums[1 + output]
        if weight <= 0:
            values[output] = 0
        elif plan.monotone is None:
            mass = weight / plan.weight_scale + plan.l2
            values[output] = plan.learning_rate * (total / scale) / mass
        else:
            value = total / (weight + plan.l2 * plan.weight_scale)
            value = bounds[0] if value < bounds[0] else bounds[1] if value > bounds[1] else value
            values[output] = plan.learning_rate * (value * plan.weight_scale / scale)


@subroutine
def take_off(order: HostArray, span: Any, values: Any, residuals: HostArray) -> None:
    """Subtract a leaf's values from the residuals of all its rows in a block."""
    rows, flat, width = raw.pointer(order, 0), raw.pointer(residuals, 0), residuals.shape[1]
    for first in range(0, 4, 2):
        if width == 1:
            value = values[0]
            for place in range(span[first], span[first + 1]):
                flat[rows[place]] -= value
        else:
            for place in range(span[first], span[first + 1]):
                own = raw.pointer(flat, rows[place] * width)
                for output in range(width):
                    own[output] -= values[output]

"""Keep a tree of one output monotone in some columns.

A node's *value* is G / (W + l2), clipped to its bounds. A split on a constrained column must order
its sides' values, and the middle of the two then bounds all below them. So every leaf on one side
is at most every leaf on the other, which holds for any input.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


@subroutine
def _value_and_score(
    weight: Any, total: Any, l2: float, low: float, high: float
) -> tuple[Any, Any]:
    """Where no bound binds, the score is the usual G² / (W + l2)."""
    mass = weight + simd.splat(l2, LANES)
    value, lowest, highest = total / mass, simd.splat(low, LANES), simd.splat(high, LANES)
    value = ops.where(lowest > value, lowest, ops.where(value > highest, highest, value))
    return value, value * (total + total - mass * value)


@subroutine
def bounded_gain(left: Any, whole: Any, l2: float, limits: Any) -> tuple[Any, Any]:
    """Each lane's gain, or 0 if its values are out of order, and the middle of those values."""
    signs, low, high, parent = limits
    left_value, left_score = _value_and_score(left[0], left[1], l2, low, high)
    right_value, right_score = _value_and_score(
        whole[0] - left[0], whole[1] - left[1], l2, low, high
    )
    zero = simd.splat(0.0, LANES)
    gain = left_score + right_score - simd.splat(parent, LANES)
    is_ordered = signs * (right_value - left_value) >= zero
    return ops.where(is_ordered, gain, zero), (left_value + right_value) * simd.splat(0.5, LANES)


@subroutine
def node_limits(signs: HostArray, columns: Any, bounds: Any, whole: Any, l2: float) -> Any:
    """Each lane's sign, the node's two bounds, and its own score."""
    lanes, wanted = simd.load(_LANE_NUMBERS, 0, LANES), simd.splat(0.0, LANES)
    for lane in range(LANES):
        here = simd.splat(np.float64(lane), LANES)
        wanted = ops.where(lanes >= here, simd.splat(signs[columns[lane]], LANES), wanted)
    score = _value_and_score(whole[0], whole[1], l2, bounds[0], bounds[1])[1]
    return wanted, bounds[0], bounds[1], ops.lane(score, 0)


@subroutine
def bound_children(
    bounds: HostArray, node: int, signs: HostArray | None, column: int, middle: float
) -> None:
    """Pass a node's bounds down, and part them at `middle` if its split is constrained."""
    if signs is None:
        return
    for side in range(2):
        child, toward = 2 * node + side, signs[column] * (2 * side - 1)
        bounds[child, 0] = middle if toward > 0 else bounds[node, 0]
        bounds[child, 1] = middle if toward < 0 else bounds[node, 1]

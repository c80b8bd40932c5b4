"""Keep a tree of one output monotone in some columns.

A node's *value* is G / (W + l2), clipped to its bounds. A split on a constrained column must order
its sides' values, and the middle of the two then bounds all below them. So every leaf on one side
is at most every leaf on the other, which holds for any input.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


@simd.intrinsic
def _fields(_: Any, records: Any) -> Any:
    """The weights and the sums of a vector of records with two channels."""
    result = types.UniTuple(simd.Vector(records.dtype, records.lanes // 2), 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = ir.VectorType(ir.IntType(32), records.lanes // 2)
        orders = (places(list(range(field, records.lanes, 2))) for field in range(2))
        parts = [builder.shuffle_vector(args[0], args[0], order) for order in orders]
        return context.make_tuple(builder, result, parts)

    return result(records), emit


@subroutine
def _value_and_score(records: Any, l2: float, low: float, high: float) -> tuple[Any, Any]:
    """Where no bound binds, the score is the usual G² / (W + l2)."""
    weight, total = _fields(records)
    mass = weight + simd.splat(l2, LANES)
    value, lowest, highest = total / mass, simd.splat(low, LANES), simd.splat(high, LANES)
    value = simd.where(lowest > value, lowest, simd.where(value > highest, highest, value))
    return value, value * (total + total - mass * value)


@subroutine
def bounded_gain(left: Any, right: Any, l2: float, limits: Any) -> tuple[Any, Any]:
    """Each lane's gain, or 0 if its values are out of order, and the middle of those values."""
    signs, low, high, parent = limits
    left_value, left_score = _value_and_score(left, l2, low, high)
    right_value, right_score = _value_and_score(right, l2, low, high)
    zero = simd.splat(0.0, LANES)
    gain = left_score + right_score - simd.splat(parent, LANES)
    is_ordered = signs * (right_value - left_value) >= zero
    return simd.where(is_ordered, gain, zero), (left_value + right_value) * simd.splat(0.5, LANES)


@subroutine
def node_limits(
    signs: HostArray, columns: HostArray, bounds: HostArray, total: HostArray, l2: float
) -> Any:
    """Each lane's sign, the node's two bounds, and its own score."""
    lanes, wanted = simd.load(_LANE_NUMBERS, 0, LANES), simd.splat(0.0, LANES)
    for lane in range(LANES):
        here = simd.splat(np.float64(lane), LANES)
        wanted = simd.where(lanes >= here, simd.splat(signs[columns[lane]], LANES), wanted)
    whole = simd.to_float64(simd.tile(simd.load(total, 0, 2), LANES))
    score = _value_and_score(whole, l2, bounds[0], bounds[1])[1]
    return wanted, bounds[0], bounds[1], simd.lane(score, 0)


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

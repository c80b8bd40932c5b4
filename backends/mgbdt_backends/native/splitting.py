"""Choose splits from histograms.

A side with weight W and sketch sums G scores |G|² / (W + l2), and a split gains what its sides
score over their parent. Gains are float64, in a fixed order of operations and without fused
multiply-add, so that every device agrees. Ties go to the lowest column, then to sending NaN right,
then to the lowest code.
"""

from typing import Any

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.random import uniform
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES
from mgbdt_backends.native.channels import channels, sums_of_squares
from mgbdt_backends.native.monotone import bounded_gain, node_limits
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.workspace import CODE, COLUMN, GAIN, MIDDLE, MISSING_LEFT

ROUNDING = 2.0**-40
"""A gain below this share of the parent's score is rounding error."""


@subroutine
def _scan(
    histogram: HostArray, gaps: Any, whole: Any, l2: float, plan: Plan, limits: Any
) -> tuple[Any, Any, Any, Any, Any]:
    """Each lane's best score, code, direction for NaN, weight on the left, and middle value."""
    size, count_bits = simd.count_lanes(gaps), plan.count_bits
    penalty, least = simd.splat(l2, LANES), simd.splat(plan.min_weight, LANES)
    zero, one = simd.splat(0.0, LANES), simd.splat(1.0, LANES)
    best = best_code = best_direction = best_weight = best_middle = zero
    has_gaps = simd.count_true(channels(gaps, count_bits)[0] > zero) > 0
    for missing_left in range(1 + has_gaps):
        sums, before, code = gaps if missing_left else gaps - gaps, best, zero
        for at in range(size, len(histogram), size):
            sums, code = sums + simd.load(histogram, at, gaps), code + one
            left = channels(sums, count_bits)
            left_weight, right_weight = left[0], whole[0] - left[0]
            if limits is None:
                left_squares, right_squares = sums_of_squares(left, whole)
                left_mass, right_mass, middle = left_weight + penalty, right_weight + penalty, zero
                score = (left_squares * right_mass + right_squares * left_mass) / (
                    left_mass * right_mass
                )
            else:
                score, middle = bounded_gain(left, whole, l2, limits)
            score = simd.where((left_weight >= least) & (right_weight >= least), score, zero)
            better = score > best
            best = simd.where(better, score, best)
            best_code = simd.where(better, code, best_code)
            best_weight = simd.where(better, left_weight, best_weight)
            best_middle = simd.where(better, middle, best_middle)
        if missing_left:
            best_direction = simd.where(best > before, one, best_direction)
    return best, best_code, best_direction, best_weight, best_middle


@subroutine
def search_group(
    plan: Plan,
    signs: HostArray | None,
    step: int,
    tree: int,
    node: int,
    columns: HostArray,
    histogram: HostArray,
    total: HostArray,
    bounds: HostArray,
    record: tuple[int, ...],
    choice: HostArray,
) -> None:
    """Write a group's best split into `choice`. Its gain is 0 if there is none.

    `signs` is the plan's. As an argument of its own, it decides which code is compiled.
    """
    choice[GAIN] = 0
    records = simd.tile(simd.load(total, 0, record), LANES)
    whole, gaps = channels(records, plan.count_bits), simd.load(histogram, 0, records)
    l2, weight = plan.l2 * plan.weight_scale, simd.lane(whole[0], 0)
    if weight < 2 * plan.min_weight:
        return
    if signs is None:
        parent = baseline = simd.lane(sums_of_squares(whole, whole)[0], 0) / (weight + l2)
        found = _scan(histogram, gaps, whole, l2, plan, None)
    else:
        limits = node_limits(signs, columns, bounds, whole, l2)
        parent, baseline = abs(limits[3]), 0.0
        found = _scan(histogram, gaps, whole, l2, plan, limits)
    scores, codes, directions, left_weights, middles = found

    samples = plan.allowed.shape[0] * plan.allowed.shape[1] > 1
    for lane in range(LANES):
        column, gain = columns[lane], simd.lane(scores, lane) - baseline
        if column < 0 or not gain > ROUNDING * parent:
            continue
        if not plan.allowed[step * samples, tree * samples, column]:
            continue
        if plan.split_noise > 0:
            draw = uniform(plan.noise_keys[step, tree], node * plan.allowed.shape[2] + column)
            gain *= 1 + plan.split_noise * (2 * draw - 1)
        if gain > choice[GAIN] or (gain == choice[GAIN] and column < choice[COLUMN]):
            choice[GAIN], choice[COLUMN] = gain, column
            choice[CODE], choice[MIDDLE] = simd.lane(codes, lane), simd.lane(middles, lane)
            if histogram[lane * len(record)] == 0:  # No NaN came here: follow the crowd.
                choice[MISSING_LEFT] = 2 * simd.lane(left_weights, lane) > weight
            else:
                choice[MISSING_LEFT] = simd.lane(directions, lane)


@subroutine
def best_group(choices: HostArray) -> int:
    """The group with a node's best split, or -1 if it stays a leaf."""
    best, most = -1, 0.0
    for group in range(len(choices)):
        gain, column = choices[group, GAIN], choices[group, COLUMN]
        if gain > most or (gain == most and best >= 0 and column < choices[best, COLUMN]):
            best, most = group, gain
    return best

"""Choose splits from histograms.

A side with weight W and sketch sums G scores |G|² / (W + l2), and a split gains what its sides
score over their parent. Gains are float64, in a fixed order of operations and without fused
multiply-add, so that every device agrees. Ties go to the lowest column, then to sending NaN right,
then to the lowest code.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import kernel, simd
from mgbdt.runtime.random import uniform
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.plan import Plan

ROUNDING = 2.0**-40
"""A gain below this share of the parent's score is rounding error."""


@kernel
def _scan(
    histogram: HostArray,
    whole: Any,
    l2: float,
    min_weight: float,
    record: tuple[int, ...],
    gaps: bool,
) -> tuple[Any, Any, Any, Any]:
    """Each lane's best score, code, direction for NaN, and weight on the left."""
    size = LANES * len(record)
    totals = simd.to_float64(whole)
    penalty, least = simd.splat(l2, LANES), simd.splat(min_weight, LANES)
    best = best_code = best_direction = best_weight = simd.splat(0.0, LANES)
    for missing_left in range(1 + gaps):
        sums = simd.load(histogram, 0, whole) if missing_left else whole - whole
        before, code, one = best, simd.splat(0.0, LANES), simd.splat(1.0, LANES)
        for at in range(size, len(histogram), size):
            sums, code = sums + simd.load(histogram, at, whole), code + one
            left = simd.to_float64(sums)
            left_weight, left_squares = simd.head_and_squares(left, record)
            right_weight, right_squares = simd.head_and_squares(totals - left, record)
            left_mass, right_mass = left_weight + penalty, right_weight + penalty
            score = (left_squares * right_mass + right_squares * left_mass) / (
                left_mass * right_mass
            )
            better = (score > best) & (left_weight >= least) & (right_weight >= least)
            best = simd.where(better, score, best)
            best_code = simd.where(better, code, best_code)
            best_weight = simd.where(better, left_weight, best_weight)
        if missing_left:
            best_direction = simd.where(best > before, one, best_direction)
    return best, best_code, best_direction, best_weight


@kernel
def search_group(
    binned: Binned,
    plan: Plan,
    step: int,
    tree: int,
    node: int,
    group: int,
    histogram: HostArray,
    total: HostArray,
    record: tuple[int, ...],
    choice: HostArray,
) -> float:
    """The gain of a group's best split, or 0. Its column, code and direction go in `choice`."""
    l2 = plan.l2 * plan.weight_scale
    whole = simd.tile(simd.load(total, 0, record), LANES)
    scores, codes, directions, left_weights = _scan(
        histogram, whole, l2, plan.min_weight, record, binned.has_gaps[group]
    )
    weight, squares = np.float64(total[0]), 0.0
    for channel in range(1, len(record)):
        squares += np.float64(total[channel]) * np.float64(total[channel])
    parent = squares / (weight + l2)

    sampled = plan.allowed.shape[0] * plan.allowed.shape[1] > 1
    best = 0.0
    for lane in range(LANES):
        column = binned.columns[group, lane]
        gain = simd.lane(scores, lane) - parent
        if column < 0 or not gain > ROUNDING * parent:
            continue
        if not plan.allowed[step * sampled, tree * sampled, column]:
            continue
        if plan.split_noise > 0:
            draw = uniform(plan.noise_keys[step, tree], node * len(binned.edges) + column)
            gain *= 1 + plan.split_noise * (2 * draw - 1)
        if gain > best or (gain == best and column < choice[0]):
            best = gain
            choice[0], choice[1] = column, simd.lane(codes, lane)
            if histogram[lane * len(record)] == 0:  # No NaN came here: follow the crowd.
                choice[2] = 2 * simd.lane(left_weights, lane) > weight
            else:
                choice[2] = simd.lane(directions, lane)
    return best


@kernel
def best_group(gains: HostArray, choices: HostArray) -> int:
    """The group with a node's best split, or -1 if it stays a leaf."""
    best = -1
    for group in range(len(gains)):
        if gains[group] > 0 and (
            best < 0
            or gains[group] > gains[best]
            or (gains[group] == gains[best] and choices[group, 0] < choices[best, 0])
        ):
            best = group
    return best

"""Choose splits from histograms.

A side with weight W and sketch sums G scores |G|² / (W + l2), and a split gains what its sides
score over their parent. Gains are float64, in a fixed order of operations and without fused
multiply-add, so that every device agrees. Ties go to the lowest column, then to sending NaN right,
then to the lowest code.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.random import uniform
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES
from mgbdt_backends.native.channels import channels, sums_of_squares
from mgbdt_backends.native.monotone import bounded_gain, node_limits
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.screening import bar_for, make_screen, skip_cuts
from mgbdt_backends.native.workspace import CODE, COLUMN, GAIN, MIDDLE, MISSING_LEFT, RIVAL

ROUNDING = 2.0**-40
"""A gain below this share of the parent's score is rounding error."""


@subroutine
def search_group(
    plan: TreePlan,
    signs: HostArray | None,
    index: int,
    node: int,
    columns: Any,
    histogram: Any,
    n_bins: int,
    total: Any,
    bounds: Any,
    record: tuple[int, ...],
    rival: float,
    choice: Any,
) -> None:
    """Write a group's best split into `choice`. Its gain is 0 if there is none.

    A best split that gains less than `rival` may be missed. `signs` is the plan's: as an argument
    of its own, it decides which code is compiled.
    """
    choice[GAIN], choice[RIVAL] = 0, rival
    records = ops.tile(total, LANES)
    whole, gaps = channels(records, plan.count_bits), simd.load(histogram, 0, records)
    l2, weight = plan.l2 * plan.weight_scale, ops.lane(whole[0], 0)
    if weight < 2 * plan.min_weight:
        return
    zero, one = simd.splat(0.0, LANES), simd.splat(1.0, LANES)
    penalty, least = simd.splat(l2, LANES), simd.splat(plan.min_weight, LANES)
    factors = _gain_factors(plan, index, node, columns)
    if signs is None:
        squares = ops.lane(sums_of_squares(whole, whole)[0], 0)
        parent = baseline = simd.splat(squares / (weight + l2), LANES)
        screen, scales = make_screen(records, weight, squares, l2, plan.count_bits)
        # A lane's gain must be this many times another's to match it, once both have their noise.
        handicaps, leader = one / factors, simd.splat(rival + 1e-300, LANES)
        bar = bar_for(parent + leader * handicaps, scales, record)
    else:
        limits = node_limits(signs, columns, bounds, whole, l2)
        parent, baseline = simd.splat(np.abs(limits[3]), LANES), zero
    negligible = parent * simd.splat(ROUNDING, LANES)

    best = gains = best_code = best_direction = best_weight = best_middle = zero
    size, gap_weights = LANES * len(record), channels(gaps, plan.count_bits)[0]
    for missing_left in range(1 + (ops.count_true(gap_weights > zero) > 0)):
        sums, before, at = gaps if missing_left else gaps - gaps, best, size
        while at < n_bins * size:
            if signs is None and (at > size or not missing_left):
                at, sums = skip_cuts(histogram, at, n_bins * size, sums, screen, bar)
                if at == n_bins * size:
                    break
            sums, code = sums + simd.load(histogram, at, gaps), np.float64(at // size)
            at += size
            left = channels(sums, plan.count_bits)
            left_weight, right_weight = left[0], whole[0] - left[0]
            if signs is None:
                left_squares, right_squares = sums_of_squares(left, whole)
                left_mass, right_mass, middle = left_weight + penalty, right_weight + penalty, zero
                score = (left_squares * right_mass + right_squares * left_mass) / (
                    left_mass * right_mass
                )
            else:
                score, middle = bounded_gain(left, whole, l2, limits)
            better = (left_weight >= least) & (right_weight >= least) & (score > best)
            best = ops.where(better, score, best)
            best_code = ops.where(better, simd.splat(code, LANES), best_code)
            best_weight = ops.where(better, left_weight, best_weight)
            best_middle = ops.where(better, middle, best_middle)
            gains = ops.where(best - baseline > negligible, (best - baseline) * factors, zero)
            if signs is None:
                leader = ops.highest(ops.where(gains > leader, gains, leader))
                bar = bar_for(parent + leader * handicaps, scales, record)
        if missing_left:
            best_direction = ops.where(best > before, one, best_direction)

    most, chosen = ops.lane(ops.highest(gains), 0), -1
    if not most > 0 or most < rival:
        return
    for lane in range(LANES):
        if ops.lane(gains, lane) == most and (chosen < 0 or columns[lane] < columns[chosen]):
            chosen = lane
    choice[GAIN], choice[RIVAL], choice[COLUMN] = most, most, columns[chosen]
    choice[CODE], choice[MIDDLE] = ops.lane(best_code, chosen), ops.lane(best_middle, chosen)
    if ops.lane(gap_weights, chosen) == 0:  # No NaN came here: follow the crowd.
        choice[MISSING_LEFT] = 2 * ops.lane(best_weight, chosen) > weight
    else:
        choice[MISSING_LEFT] = ops.lane(best_direction, chosen)


@subroutine
def _gain_factors(plan: TreePlan, index: int, node: int, columns: Any) -> Any:
    """What each lane's gain is multiplied by: its noise, or 0 if the tree may not use it."""
    factors, n_columns = simd.splat(0.0, LANES), plan.allowed.shape[2]
    allowed = raw.pointer(plan.allowed, index * n_columns * (plan.allowed.size > n_columns))
    for lane in range(LANES):
        column, factor = columns[lane], 1.0
        if column < 0 or not allowed[column]:
            factor = 0.0
        elif plan.split_noise > 0:
            draw = uniform(raw.pointer(plan.noise_keys, index)[0], node * n_columns + column)
            factor += plan.split_noise * (2 * draw - 1)
        factors = ops.with_lane(factors, lane, factor)
    return factors


@subroutine
def best_group(choices: HostArray, at: int) -> int:
    """The group with a node's best split, or -1 if it stays a leaf."""
    best, most, lowest = -1, 0.0, -1.0
    for group in range(choices.shape[1]):
        gain, column = choices[at, group, GAIN], choices[at, group, COLUMN]
        if gain > most or (gain == most and best >= 0 and column < lowest):
            best, most, lowest = group, gain, column
    return best

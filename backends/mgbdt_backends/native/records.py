"""Turn weights and residuals into fixed-point records, and choose a round's rows."""

from typing import Any

import numpy as np

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.random import uniform
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.partition import entry, gather
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.workspace import OTHERS_START, OTHERS_STOP, START, STOP, Workspace

_ROUNDER = 1.5 * 2**52
"""Adding it rounds a smaller number into the last bits, which vectorises where a cast doesn't."""
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@subroutine
def largest_magnitude(residuals: HostArray, start: int, stop: int) -> float:
    """Of some rows. Floats of one sign order as their bits do, and integer maxima vectorise."""
    values, largest = raw.pointer(residuals, 0), np.int32(0)
    for at in range(start * residuals.shape[1], stop * residuals.shape[1]):
        bits = np.int32(simd.reinterpret(values[at], np.int32) & 0x7FFFFFFF)
        largest = bits if bits > largest else largest
    return np.float64(simd.reinterpret(largest, np.float32))


@subroutine
def fixed_point(value: float) -> np.int64:
    return np.int64(np.rint(value))


@subroutine
def write_records(
    space: Workspace,
    plan: TreePlan,
    first_output: int,
    residuals: HostArray,
    weights: Any,
    scale: float,
    start: int,
    stop: int,
) -> None:
    """`residuals` holds only this tree's outputs. `first_output` counts through all rounds."""
    size, width = len(space.record), residuals.shape[1]
    records, values = raw.pointer(space.records, 0), raw.pointer(residuals, 0)
    if size == 1:
        for row in range(start, stop):
            rounded = simd.reinterpret(scale * values[row] + _ROUNDER, np.int64) - _ROUNDER_BITS
            records[row] = (rounded << (plan.count_bits & 63)) + 1
        return
    channels = raw.pointer(plan.channels, first_output)
    signs = raw.pointer(plan.signs, first_output)
    for row in range(start, stop):
        own, weight = raw.pointer(records, row * size), np.float64(weights[row])
        simd.store(own, 0, simd.splat(np.int64(0), space.record))
        own[0] = fixed_point(weight * plan.weight_scale)
        for output in range(width):
            term = signs[output] * fixed_point(weight * scale * values[row * width + output])
            own[1 if size == 2 else channels[output]] += term


@subroutine
def start_root(
    space: Workspace, block: int, start: int, stop: int, key: int, fraction: float
) -> None:
    """Put a block's sampled rows in the root, and the others behind them."""
    order, spare, cut = raw.pointer(space.order, 0), raw.pointer(space.spare, start), stop
    if fraction < 1:
        cut = start
        for row in range(start, stop):
            order[cut] = spare[row - cut] = row
            cut += uniform(key, space.numbers[row] if len(space.numbers) else row) < fraction
        ops.copy(raw.pointer(order, cut), spare, stop - cut)
    else:
        for row in range(start, stop):
            order[row] = row
    span = entry(space.spans, block, 1)
    span[START], span[STOP], span[OTHERS_START], span[OTHERS_STOP] = start, cut, cut, stop
    simd.store(entry(space.totals, block, 1), 0, gather(space, span, fraction < 1))

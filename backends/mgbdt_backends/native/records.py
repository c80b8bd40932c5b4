"""Turn weights and residuals into fixed-point records, and choose a round's rows."""

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.random import uniform
from mgbdt.types import HostArray
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.workspace import Workspace

_ROUNDER = 1.5 * 2**52
"""Adding it rounds a smaller number into the last bits, which vectorises where a cast doesn't."""
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))


@subroutine
def largest_magnitude(residuals: HostArray, start: int, stop: int) -> float:
    """Of some rows. Floats of one sign order as their bits do, and integer maxima vectorise."""
    bits = residuals[start:stop].view(np.int32).flat
    largest = np.int32(0)
    for at in range(len(bits)):
        largest = max(largest, np.int32(bits[at] & 0x7FFFFFFF))
    return np.float64(np.int32(largest).view(np.float32))


@subroutine
def fixed_point(value: float) -> np.int64:
    return np.int64(np.rint(value))


@subroutine
def write_records(
    space: Workspace,
    plan: Plan,
    step: int,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    scale: float,
    start: int,
    stop: int,
    part: int,
) -> None:
    """`residuals` holds only this tree's outputs."""
    size = len(space.record)
    records = space.records[start * size : stop * size]
    residuals, weights = residuals[start:stop], weights[start:stop]
    if size == 1:
        column, count_bits = residuals.flat, plan.count_bits & 63
        for row in range(len(weights)):
            rounded = np.float64(scale * column[row] + _ROUNDER).view(np.int64)
            records[row] = (rounded - _ROUNDER_BITS << count_bits) + 1
        return
    if size == 2 and plan.tree_width == 1:
        column = residuals.flat
        for row in range(len(weights)):
            weight = np.float64(weights[row])
            records[row * size] = fixed_point(weight * plan.weight_scale)
            records[row * size + 1] = fixed_point(weight * scale * column[row])
        return
    channels = plan.channels[step, tree * plan.tree_width :]
    signs = plan.signs[step, tree * plan.tree_width :]
    signed = space.outputs[part, : residuals.shape[1]]
    for row in range(len(weights)):
        weight = np.float64(weights[row])
        for output in range(len(signed)):
            signed[output] = signs[output] * fixed_point(weight * scale * residuals[row, output])
        simd.store(records, row * size, simd.splat(np.int64(0), space.record))
        records[row * size] = fixed_point(weight * plan.weight_scale)
        for output in range(len(signed)):
            records[np.uint64(row * size + channels[output])] += signed[output]


@subroutine
def start_root(space: Workspace, key: int, row_fraction: float) -> None:
    """Put the round's rows in the root, and the others behind them."""
    order, spare, n_rows = space.order, space.spare, len(space.order)
    n_sampled = n_rows
    if row_fraction < 1:
        n_sampled = 0
        for row in range(n_rows):
            order[np.uint64(n_sampled)] = spare[np.uint64(row - n_sampled)] = row
            n_sampled += uniform(key, row) < row_fraction
        for at in range(n_rows - n_sampled):
            order[n_sampled + at] = spare[at]
    else:
        for row in range(n_rows):
            order[row] = row
    spans = space.spans
    spans[1, 0, 0], spans[1, 0, 1], spans[1, 1, 0], spans[1, 1, 1] = 0, n_sampled, n_sampled, n_rows
    gather(space, 1, n_sampled < n_rows)


@subroutine
def gather(space: Workspace, node: int, keep: bool) -> None:
    """Total a node's records, and if `keep`, line them up for the histogram kernel."""
    record, records, gathered, order = space.record, space.records, space.gathered, space.order
    size = len(record)
    total = simd.splat(np.int64(0), record)
    for place in range(np.uint64(space.spans[node, 0, 0]), np.uint64(space.spans[node, 0, 1])):
        found = simd.load(records, order[place] * size, record)
        total = total + found
        if keep:
            simd.store(gathered, np.int64(place) * size, found)
    simd.store(space.totals, node * size, total)

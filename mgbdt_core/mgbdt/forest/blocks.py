"""Predict many rows with vector instructions.

Rows go in blocks, turned so that a column is one vector. The top of a tree tests every split on the
whole block and selects among its ends, with no branch. The rest of a deep tree is walked. Leaves
add in float32 and in tree order, so a row's result doesn't depend on the rows around it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mgbdt.forest.unrolling import MAX_UNROLLED_DEPTH, Leaves, Splits, Unrolled
from mgbdt.forest.walking import walk
from mgbdt.runtime import simd
from mgbdt.runtime.jit import aligned_zeros, kernel, subroutine
from mgbdt.types import HostArray

BLOCK = 64
_CACHED_SPLITS = 2**14
"""Deep trees go in runs of about this many splits, which stay in the cache for all rows."""


@simd.intrinsic
def _select_payload(
    _: Any, depth: Any, block: Any, slots: Any, thresholds: Any, payload: Any, start: Any
) -> Any:
    """Each row's payload in one unrolled tree: a switch over straight-line code for each depth."""
    arrays = (block, slots, thresholds, payload)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, index = ir.VectorType(ir.FloatType(), BLOCK), ir.IntType(64)

        def address(which: int, offset: Any) -> Any:
            return simd.emit_address(context, builder, arrays[which], args[1 + which], offset)

        def entry(which: int, place: int) -> Any:
            return builder.load(address(which, builder.add(args[5], index(place))))

        def select(place: int, size: int) -> Any:
            if place >= size:
                return simd.emit_splat(builder, entry(3, place - size), BLOCK)
            left, right = select(2 * place, size), select(2 * place + 1, size)
            offset = builder.mul(builder.zext(entry(1, place), index), index(BLOCK))
            column = simd.emit_load(builder, address(0, offset), vector)
            threshold = simd.emit_splat(builder, entry(2, place), BLOCK)
            return builder.select(builder.fcmp_ordered("<=", column, threshold), left, right)

        cases = [builder.append_basic_block() for _ in range(MAX_UNROLLED_DEPTH)]
        done = builder.append_basic_block()
        switch = builder.switch(args[0], cases[0])
        with builder.goto_block(done):
            result = builder.phi(vector)
        for levels, case in enumerate(cases, 1):
            switch.add_case(index(levels), case)
            builder.position_at_end(case)
            result.add_incoming(select(1, 1 << levels), case)
            builder.branch(done)
        builder.position_at_end(done)
        return result

    return simd.Vector(types.float32, BLOCK)(types.int64, *arrays, types.int64), emit


@subroutine
def _add_leaves(
    leaves: Leaves, tree: int, reached: HostArray, outputs: HostArray, first: int
) -> None:
    value_offsets, first_output, widths, values = leaves
    width, offset = widths[tree], value_offsets[tree]
    whole, flat = width - width % 8, outputs.flat
    for row in range(len(reached)):
        source = offset + np.int64(~reached[row]) * width
        target = (first + row) * outputs.shape[1] + first_output[tree]
        for at in range(0, whole, 8):
            total = simd.load(outputs, target + at, 8) + simd.load(values, source + at, 8)
            simd.store(outputs, target + at, total)
        for at in range(whole, width):
            flat[target + at] += values[np.uint64(source + at)]


@subroutine
def _turn(inputs: HostArray, first: int, count: int, used: HostArray, block: HostArray) -> bool:
    """Copy rows into `block` by column, and say whether any value is NaN.

    NaN fails every test and so goes right. A second copy holds -inf in its place, for the
    splits that send it left.
    """
    has_gaps = False
    for slot in range(len(used)):
        column = np.uint64(used[slot])
        for row in range(count):
            value = inputs[np.uint64(first + row), column]
            block[np.uint64(slot * BLOCK + row)] = value
            has_gaps |= np.isnan(value)
    if has_gaps:
        size = len(used) * BLOCK
        for at in range(size):
            block[size + at] = -np.inf if np.isnan(block[at]) else block[at]
    return has_gaps


@subroutine
def _exchange(sums: HostArray, outputs: HostArray, first: int, count: int, back: bool) -> None:
    """Copy a block of outputs into `sums` by column, or back."""
    for output in range(outputs.shape[1]):
        for row in range(count):
            at, source = np.uint64(output * BLOCK + row), np.uint64(first + row)
            if back:
                outputs[source, np.uint64(output)] = sums[at]
            else:
                sums[at] = outputs[source, np.uint64(output)]


@kernel
def add_by_blocks(
    splits: Splits, leaves: Leaves, unrolled: Unrolled, inputs: HostArray, outputs: HostArray
) -> None:
    """Add every tree's leaves to `outputs`."""
    used, depth, is_deep, offsets, slots, thresholds, payload = unrolled
    (value_offsets, first_output, width, values), split_offsets = leaves, splits[0]
    block = aligned_zeros(2 * len(used) * BLOCK, np.float32)
    sums = aligned_zeros(outputs.shape[1] * BLOCK, np.float32)
    buffer, stop = np.empty(BLOCK, np.int32), 0
    while stop < len(depth):
        start, room = stop, max(_CACHED_SPLITS, 256 * (len(used) + outputs.shape[1]))
        while stop < len(depth) and room > 0:
            room -= is_deep[stop] * (split_offsets[stop + 1] - split_offsets[stop])
            stop += 1
        for first in range(0, len(inputs), BLOCK):
            count = min(BLOCK, len(inputs) - first)
            reached = buffer[:count]
            block_slots = slots[int(_turn(inputs, first, count, used, block))]
            in_sums = False  # Trees of one output add by column, and the others by row.
            for tree in range(start, stop):
                if in_sums != (width[tree] == 1):
                    _exchange(sums, outputs, first, count, in_sums)
                    in_sums = not in_sums
                found = _select_payload(
                    depth[tree], block, block_slots, thresholds, payload, offsets[tree]
                )
                at = first_output[tree] * BLOCK
                if in_sums and not is_deep[tree]:
                    simd.store(sums, at, simd.load(sums, at, BLOCK) + found)
                    continue
                simd.store(buffer, 0, found)
                if is_deep[tree]:
                    walk(splits, tree, inputs, first, reached)
                if in_sums:
                    offset = value_offsets[tree]
                    for row in range(count):
                        sums[np.uint64(at + row)] += values[np.uint64(offset + ~reached[row])]
                else:
                    _add_leaves(leaves, tree, reached, outputs, first)
            if in_sums:
                _exchange(sums, outputs, first, count, in_sums)

"""Prediction kernels.

Rows go in blocks, turned so that a column is one vector. A shallow tree tests every split on the
whole block and selects among its leaves, with no branch. A deep tree is walked. Both add in
float32 and in tree order, so a row's result doesn't depend on the rows around it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mgbdt.forest.unrolling import DEEP, Leaves, Splits, Unrolled
from mgbdt.runtime import simd
from mgbdt.runtime.jit import aligned_zeros, kernel
from mgbdt.types import HostArray

BLOCK = 64
MIN_BLOCK_ROWS = 6
"""Fewer rows than this are cheaper to walk than to pad to a block."""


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

        cases = [builder.append_basic_block() for _ in range(1, DEEP)]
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


@kernel
def _walk(
    splits: Splits, tree: int, inputs: HostArray, first: int, reached: HostArray, moving: HostArray
) -> None:
    """Find the leaves of the rows from `first`. They descend in step, so their loads overlap."""
    split_offsets, feature, threshold, missing_left, children = splits
    root = split_offsets[tree]
    count: Any = len(reached) if split_offsets[tree + 1] > root else 0
    for row in range(len(reached)):
        reached[row], moving[row] = 0 if count else -1, row
    while count:
        n_kept = np.uint64(0)
        for place in range(count):
            row = moving[place]
            split = np.uint64(root + reached[row])
            value = inputs[np.uint64(first + row), np.uint32(feature[split])]
            side = np.uint64(value > threshold[split])
            if np.isnan(value):
                side = np.uint64(not missing_left[split])
            reached[row] = child = children[split, side]
            moving[n_kept] = row
            n_kept += np.uint64(child >= 0)
        count = np.int64(n_kept)
    for row in range(len(reached)):
        reached[row] = ~reached[row]


@kernel
def _add_leaves(
    leaves: Leaves, tree: int, reached: HostArray, outputs: HostArray, first: int
) -> None:
    value_offsets, first_output, widths, values = leaves
    width, offset, output = widths[tree], value_offsets[tree], np.uint64(first_output[tree])
    if width == 1:
        for row in range(len(reached)):
            outputs[np.uint64(first + row), output] += values[np.uint64(offset + reached[row])]
        return
    whole = width - width % 8
    flat = outputs.reshape(-1)
    for row in range(len(reached)):
        source = offset + np.int64(reached[row]) * width
        target = (first + row) * outputs.shape[1] + first_output[tree]
        for at in range(0, whole, 8):
            total = simd.load(flat, target + at, 8) + simd.load(values, source + at, 8)
            simd.store(flat, target + at, total)
        for at in range(whole, width):
            flat[np.uint64(target + at)] += values[np.uint64(source + at)]


@kernel
def add_by_walking(splits: Splits, leaves: Leaves, inputs: HostArray, outputs: HostArray) -> None:
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, first_output, width, values = leaves
    for row in range(len(inputs)):
        for tree in range(len(width)):
            root = split_offsets[tree]
            at = 0 if split_offsets[tree + 1] > root else -1
            while at >= 0:
                split = np.uint64(root + at)
                value = inputs[row, np.uint32(feature[split])]
                left = (value <= threshold[split]) | (np.isnan(value) & missing_left[split])
                at = children[split, np.uint8(not left)]
            source = value_offsets[tree] + ~at * width[tree]
            for output in range(width[tree]):
                outputs[row, first_output[tree] + output] += values[source + output]


@kernel
def find_leaves(splits: Splits, inputs: HostArray, found: HostArray) -> None:
    buffer, moving = np.empty(BLOCK, np.int32), np.empty(BLOCK, np.uint32)
    for first in range(0, len(inputs), len(buffer)):
        reached = buffer[: len(inputs) - first]
        for tree in range(found.shape[1]):
            _walk(splits, tree, inputs, first, reached, moving)
            for row in range(len(reached)):
                found[first + row, tree] = reached[row]


@kernel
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


@kernel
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
    used, depth, offsets, slots, thresholds, payload = unrolled
    _, first_output, width, _ = leaves
    block = aligned_zeros(2 * len(used) * BLOCK, np.float32)
    sums = aligned_zeros(outputs.shape[1] * BLOCK, np.float32)
    chosen, buffer = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.int32)
    moving = np.empty(BLOCK, np.uint32)
    for first in range(0, len(inputs), BLOCK):
        count = min(BLOCK, len(inputs) - first)
        reached = buffer[:count]
        block_slots = slots[int(_turn(inputs, first, count, used, block))]
        in_sums = False  # Unrolled one-output trees add by column; all others by row.
        for tree in range(len(depth)):
            if in_sums != (depth[tree] != DEEP and width[tree] == 1):
                _exchange(sums, outputs, first, count, in_sums)
                in_sums = not in_sums
            if depth[tree] == DEEP:
                _walk(splits, tree, inputs, first, reached, moving)
                _add_leaves(leaves, tree, reached, outputs, first)
                continue
            found = _select_payload(
                depth[tree], block, block_slots, thresholds, payload, offsets[tree]
            )
            if in_sums:
                at = first_output[tree] * BLOCK
                simd.store(sums, at, simd.load(sums, at, BLOCK) + found)
            else:
                simd.store(chosen, 0, found)
                for row in range(BLOCK):
                    buffer[row] = np.int32(chosen[row])
                _add_leaves(leaves, tree, reached, outputs, first)
        if in_sums:
            _exchange(sums, outputs, first, count, in_sums)

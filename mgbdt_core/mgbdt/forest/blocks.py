"""Predict many rows with vector instructions.

Rows go in blocks, turned so that a column is one vector. The top of a tree tests every split on the
whole block and selects among its ends, with no branch. Below it, a few rows step down together.
Leaves add in float32 and in tree order, so a row's result doesn't depend on the rows around it.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mgbdt.forest.unrolling import (
    BLOCK,
    HIGHEST_KEY,
    LEFT,
    LOWEST_KEY,
    PAYLOAD,
    SLOT,
    THRESHOLD,
    TOP_DEPTH,
    Leaves,
    Splits,
    Unrolled,
    key_of,
)
from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import aligned_empty, kernel, subroutine
from mgbdt.types import HostArray

_IN_STEP = 8
"""The rows whose links fit in the registers."""
_CACHED_SPLITS = 2**13
"""Deep trees go in runs of about this many splits, which stay in the cache for all rows."""
_INFINITY_BITS = 0x7F800000
_INDEX, _INTEGER, _FLOAT = ir.IntType(64), ir.IntType(32), ir.FloatType()


def _emit_fields(
    context: Any, builder: Any, kind: Any, table: Any, start: Any, has_gaps: Any
) -> list[Any]:
    """The addresses of the left link, slot, threshold and payload of one entry of a table."""
    length = builder.extract_value(context.make_array(kind)(context, builder, table).shape, 1)
    rows = _INDEX(LEFT), builder.add(_INDEX(SLOT), has_gaps), _INDEX(THRESHOLD), _INDEX(PAYLOAD)
    offsets = (builder.add(builder.mul(row, length), start) for row in rows)
    return [raw.emit_address(context, builder, kind, table, offset) for offset in offsets]


def _emit_read(builder: Any, address: Any, place: Any, kind: Any = _INTEGER) -> Any:
    return simd.emit_load(builder, builder.gep(address, [builder.zext(place, _INDEX)]), kind)


@raw.intrinsic
def _select_end(_: Any, block: Any, tops: Any, start: Any, has_gaps: Any, depth: Any) -> Any:
    """Each row's end in the top of one tree: a switch over straight-line code for each depth."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, keys = ir.VectorType(_FLOAT, BLOCK), ir.VectorType(_INTEGER, BLOCK)
        cells = raw.emit_address(context, builder, block, args[0], _INDEX(0))
        _, slots, thresholds, ends = _emit_fields(context, builder, tops, *args[1:4])

        def splat(address: Any, place: int, kind: Any) -> Any:
            number = _emit_read(builder, address, _INTEGER(place), kind)
            return simd.emit_splat(builder, number, BLOCK)

        def select(place: int, size: int) -> Any:
            if place >= size:
                return splat(ends, place - size, _FLOAT)
            left, right = select(2 * place, size), select(2 * place + 1, size)
            column = _emit_read(builder, cells, _emit_read(builder, slots, _INTEGER(place)), keys)
            goes_left = builder.icmp_signed("<", column, splat(thresholds, place, _INTEGER))
            if 2 * place < size:
                return builder.select(goes_left, left, right)
            # Processors have more units for logic than for selection, so the two share the work.
            change = builder.and_(builder.sext(goes_left, keys), builder.bitcast(left, keys))
            return builder.bitcast(builder.xor(change, builder.bitcast(right, keys)), vector)

        cases = [builder.append_basic_block() for _ in range(TOP_DEPTH)]
        done = builder.append_basic_block()
        switch = builder.switch(args[4], cases[0])
        with builder.goto_block(done):
            result = builder.phi(vector)
        for levels, case in enumerate(cases, 1):
            switch.add_case(_INDEX(levels), case)
            builder.position_at_end(case)
            result.add_incoming(select(1, 1 << levels), case)
            builder.branch(done)
        builder.position_at_end(done)
        return result

    return simd.Vector(types.float32, BLOCK)(block, tops, *[types.int64] * 3), emit


@raw.intrinsic
def _descend(
    _: Any, block: Any, steps: Any, start: Any, has_gaps: Any, levels: Any, links: Any, first: Any
) -> Any:
    """Replace the `links` of `_IN_STEP` rows from `first` on by their leaves' payloads."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        cells = raw.emit_address(context, builder, block, args[0], args[6])
        given = raw.emit_address(context, builder, links, args[5], args[6])
        lefts, slots, thresholds, payloads = _emit_fields(context, builder, steps, *args[1:4])
        places = [builder.gep(given, [_INDEX(row)]) for row in range(_IN_STEP)]
        held = [cgutils.alloca_once_value(builder, builder.load(place)) for place in places]

        def total() -> Any:
            return reduce(builder.add, map(builder.load, held))

        before = cgutils.alloca_once_value(builder, total())
        with cgutils.for_range(builder, args[4]) as loop:
            for row, own in enumerate(held):
                link, row_cells = builder.load(own), builder.gep(cells, [_INDEX(row)])
                value = _emit_read(builder, row_cells, _emit_read(builder, slots, link))
                threshold = _emit_read(builder, thresholds, link)
                side = builder.zext(builder.icmp_signed(">=", value, threshold), _INTEGER)
                builder.store(builder.add(_emit_read(builder, lefts, link), side), own)
            after = total()  # Links only grow, so an equal total means that all are at leaves.
            with builder.if_then(builder.icmp_unsigned("==", after, builder.load(before))):
                loop.do_break()
            builder.store(after, before)
        for place, own in zip(places, held, strict=True):
            builder.store(_emit_read(builder, payloads, builder.load(own)), place)

    return types.void(block, steps, *[types.int64] * 3, links, types.int64), emit


@subroutine
def _add_leaves(
    leaves: Leaves, tree: int, reached: HostArray, count: int, outputs: HostArray, first: int
) -> None:
    value_offsets, first_output, widths, values = leaves
    width, offset = widths[tree], value_offsets[tree]
    whole, flat = width - width % 8, outputs.flat
    for row in range(count):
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

    Values become keys. NaN gets the highest, and so goes right. A second copy has the lowest in
    its place, for the splits that send it left.
    """
    has_gaps, cells, width = False, raw.pointer(block, 0), inputs.shape[1]
    for slot in range(len(used)):
        column, own = (
            raw.pointer(inputs, first * width + used[slot]),
            raw.pointer(cells, slot * BLOCK),
        )
        for row in range(count):
            own[row] = simd.reinterpret(column[row * width], np.int32)
        for row in range(count):
            is_gap = own[row] & HIGHEST_KEY > _INFINITY_BITS
            own[row] = HIGHEST_KEY if is_gap else key_of(own[row])
            has_gaps |= is_gap
    size = len(used) * BLOCK
    for at in range(size * has_gaps):
        cells[size + at] = LOWEST_KEY if cells[at] == HIGHEST_KEY else cells[at]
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


def add_by_blocks(
    splits: Splits, leaves: Leaves, unrolled: Unrolled, inputs: HostArray, outputs: HostArray
) -> None:
    """Add every tree's leaves to `outputs`."""
    n_copies = 2 * len(unrolled.used)
    room = aligned_empty((1 + n_copies + outputs.shape[1]) * BLOCK, np.float32)
    room.fill(0)
    found, sums = room.view(np.int32), room[(1 + n_copies) * BLOCK :]
    _add(splits[0], leaves, unrolled, inputs, outputs, found[BLOCK:], sums, found)


@kernel
def _add(
    split_offsets: HostArray,
    leaves: Leaves,
    unrolled: Unrolled,
    inputs: HostArray,
    outputs: HostArray,
    block: HostArray,
    sums: HostArray,
    found: HostArray,
) -> None:
    used, depth, below, offsets, tops, steps = unrolled
    (_, first_output, width, _), stop = leaves, 0
    while stop < len(depth):
        start, room = stop, max(_CACHED_SPLITS, 256 * (len(used) + outputs.shape[1]))
        while stop < len(depth) and room > 0:
            room -= (below[stop] > 0) * (split_offsets[stop + 1] - split_offsets[stop])
            stop += 1
        for first in range(0, len(inputs), BLOCK):
            count = min(BLOCK, len(inputs) - first)
            has_gaps = _turn(inputs, first, count, used, block)
            in_sums = False  # Trees of one output add by column, and the others by row.
            for tree in range(start, stop):
                if in_sums != (width[tree] == 1):
                    _exchange(sums, outputs, first, count, in_sums)
                    in_sums = not in_sums
                simd.store(found, 0, _select_end(block, tops, offsets[tree], has_gaps, depth[tree]))
                root, levels = 2 * split_offsets[tree], below[tree]
                for row in range(0, count if levels else 0, _IN_STEP):
                    _descend(block, steps, root, has_gaps, levels, found, row)
                if in_sums:
                    at = first_output[tree] * BLOCK
                    simd.store(
                        sums,
                        at,
                        simd.load(sums, at, BLOCK)
                        + simd.reinterpret(simd.load(found, 0, BLOCK), np.float32),
                    )
                else:
                    _add_leaves(leaves, tree, found, count, outputs, first)
            if in_sums:
                _exchange(sums, outputs, first, count, in_sums)

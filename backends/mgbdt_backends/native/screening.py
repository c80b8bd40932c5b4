"""Rule out most cuts in float32, so that few need an exact score.

With M = W + 2·l2, a cut whose left side has the share a = (W_left + l2) / M scores
(|G|² + |G_left − a·G|² / (a − a²)) / M. The screen reads 32 bits of each sum, and allows for
every rounding. So it passes each cut that reaches a floor, and changes no tree.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mgbdt.runtime import raw, simd
from mgbdt.runtime.jit import subroutine
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES

_MARGIN = 2.0**-8
"""A cut passes if it comes within about this share of the floor's gain."""
_ORDERS = {1: (0, 1, 4, 5, 2, 3, 6, 7), 2: (0, 2, 4, 6, 1, 3, 5, 7)}
"""For records of these sizes, the order of lanes that takes the fewest shuffles."""
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ROUGH = simd.Vector(types.float32, LANES)


@subroutine
def make_screen(records: Any, weight: float, squares: float, l2: float, count_bits: int) -> Any:
    """What `skip_cuts` and `bar_for` need to know of a node, whose totals are `records`."""
    mass, share_error = weight + 2 * l2, 2.0**-21
    if count_bits:
        bits, weight_unit, unit = (1 << count_bits) - 1, 1.0, np.float64(1 << 32 - count_bits)
    else:  # No sum is over three times the weight, or over 62 bits, so they all fit.
        bits = min(math.frexp(weight + 2.0**28)[1] - 29, 32)
        weight_unit = unit = np.float64(1 << bits)
        share_error += unit / mass
    squares /= unit * unit
    slack = 4 / _MARGIN * (64 + squares * share_error * share_error)
    share = np.float32(weight_unit / mass), np.float32(l2 / mass)
    return (bits, share, _rough(records, bits)), (mass / (unit * unit), squares, share_error, slack)


@subroutine
def bar_for(floors: Any, scales: Any, record: Any) -> tuple[Any, Any]:
    """The least |G_left − a·G|² / (a − a²) that each lane's floor asks for, and the allowance."""
    mass, squares, share_error, slack = scales
    bar = floors * simd.splat(mass * (1 - 2.0**-44), LANES) - simd.splat(squares, LANES)
    zero, highest = simd.splat(0.0, LANES), simd.splat(1e30, LANES)
    bar = ops.where(bar > zero, ops.where(bar > highest, highest, bar), zero)
    bar = bar * simd.splat(1 - _MARGIN, LANES)
    allowance = bar * simd.splat(share_error, LANES) + simd.splat(slack, LANES)
    return _narrow(bar, record), _narrow(allowance, record)


@subroutine
def skip_cuts(
    histogram: Any, at: int, stop: int, sums: Any, screen: Any, bar: Any
) -> tuple[int, Any]:
    """The first bin from `at` that may end a cut which reaches the bar, and the sums before it."""
    while at < stop:
        added = simd.load(histogram, at, sums)
        if _may_reach(sums + added, added, screen, bar):
            break
        at, sums = at + ops.count_lanes(sums), sums + added
    return at, sums


@raw.intrinsic
def _may_reach(_: Any, sums: Any, added: Any, screen: Any, bar: Any) -> Any:
    """Whether a lane's cut may reach its bar. One that `added` no weight repeats the last cut."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits, share_terms, totals = cgutils.unpack_tuple(builder, args[2])
        factor, offset = cgutils.unpack_tuple(builder, share_terms)
        least, distance = cgutils.unpack_tuple(builder, args[3])
        weight, *lefts = _emit_rough(builder, args[0], bits)

        def multiply_add(one: Any, other: Any, addend: Any) -> Any:
            product = builder.fmul(one, other, flags=["contract"])
            return builder.fadd(product, addend, flags=["contract"])

        share = multiply_add(
            weight, *(simd.emit_splat(builder, x, LANES) for x in (factor, offset))
        )
        less_share = builder.fneg(share)
        for left, total in zip(lefts, cgutils.unpack_tuple(builder, totals)[1:], strict=True):
            deviation = multiply_add(less_share, total, left)
            distance = multiply_add(deviation, deviation, distance)
        least = builder.fmul(least, multiply_add(less_share, share, share))
        # One less than no weight is negative, and lends the distance its sign.
        if added.lanes == LANES:
            short = builder.sub(_counts(builder, args[1], bits), _INTEGERS(1))
        else:
            short = _halves(builder, builder.sub(args[1], args[1].type(1)), 1)[0]
        sign = builder.and_(short, _INTEGERS(-(2**31)))
        distance = builder.bitcast(builder.or_(builder.bitcast(distance, _INTEGERS), sign), _FLOATS)
        passes = builder.fcmp_ordered(">=", distance, least)
        return builder.icmp_signed(
            "!=", builder.bitcast(passes, ir.IntType(LANES)), ir.IntType(LANES)(0)
        )

    return types.boolean(sums, added, screen, bar), emit


@raw.intrinsic
def _rough(_: Any, records: Any, bits: Any) -> Any:
    result = types.UniTuple(_ROUGH, max(records.lanes // LANES, 2))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_tuple(builder, result, _emit_rough(builder, *args))

    return result(records, types.int64), emit


def _emit_rough(builder: Any, records: Any, bits: Any) -> list[Any]:
    """32 bits of each channel. `bits` is a packed count's mask, or else how many are dropped."""
    if (count := records.type.count) == LANES:
        parts = [_counts(builder, records, bits), *_halves(builder, records, 1)]
    else:
        parts = _halves(builder, builder.lshr(records, simd.emit_splat(builder, bits, count)), 0)
    return [builder.sitofp(part, _FLOATS) for part in parts]


def _counts(builder: Any, records: Any, mask: Any) -> Any:
    masks = simd.emit_splat(builder, builder.trunc(mask, _INTEGERS.element), LANES)
    return builder.and_(_halves(builder, records, 0)[0], masks)


def _halves(builder: Any, records: Any, half: int) -> list[Any]:
    """The low or high half of each field of the records, with lanes in the order of `_ORDERS`.

    Each step is one instruction. LLVM does much worse when asked for the whole transposition.
    """

    def shuffle(pair: list[Any], order: Any) -> Any:
        return builder.shuffle_vector(*pair, _INTEGERS(list(order)))

    def alternate(parts: list[Any], odd: int) -> list[Any]:
        order = [odd + at for at in (0, 2, 8, 10, 4, 6, 12, 14)]
        return [shuffle(parts[at : at + 2], order) for at in range(0, len(parts), 2)]

    size = records.type.count // LANES
    words = builder.bitcast(records, ir.VectorType(ir.FloatType(), 2 * records.type.count))
    parts = [shuffle([words, words], range(8 * at, 8 * at + 8)) for at in range(2 * size)]
    if size == 1:
        fields = alternate(parts, half)
    elif size == 2:
        fields = [alternate(alternate(parts, half), odd)[0] for odd in range(2)]
    else:
        fields = []
        for first in range(size // 4):
            pairs = alternate(parts[first :: size // 4], half)
            for start in (0, 4):
                order = [start + at for at in (0, 1, 2, 3, 8, 9, 10, 11)]
                fields += [shuffle(alternate(pairs, odd), order) for odd in range(2)]
    return [builder.bitcast(field, _INTEGERS) for field in fields]


@raw.intrinsic
def _narrow(_: Any, vector: Any, record: Any) -> Any:
    """To float32, and to the order that `_halves` gives such records."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        floats, order = builder.fptrunc(args[0], _FLOATS), _ORDERS.get(len(record), range(LANES))
        return builder.shuffle_vector(floats, floats, _INTEGERS(list(order)))

    return _ROUGH(vector, record), emit

"""Read the channels of records: the weight, and then the sums of residuals.

A record has an int64 for each channel, or is one int64 with a sum above a count of rows.
"""

import struct
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mgbdt.runtime import raw, simd
from mgbdt.runtime.processor import HAS_NARROW_VECTORS
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import LANES

_INTEGERS, _FLOATS = ir.VectorType(ir.IntType(64), LANES), ir.VectorType(ir.DoubleType(), LANES)
_SIGN = -(2**63)


@raw.intrinsic
def channels(_: Any, records: Any, count_bits: Any) -> Any:
    """A vector of `LANES` records, as a float64 vector for each channel."""
    size = records.lanes // LANES
    result = types.UniTuple(simd.Vector(types.float64, LANES), max(size, 2))

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if size == 1:
            parts = _unpack(builder, args[0], simd.emit_splat(builder, args[1], LANES))
        else:
            fields = (ops.emit_field(builder, args[0], at, LANES) for at in range(size))
            parts = [_to_floats(builder, field) for field in fields]
        return context.make_tuple(builder, result, parts)

    return result(records, types.int64), emit


@raw.intrinsic
def sums_of_squares(_: Any, left: Any, whole: Any) -> Any:
    """Over the channels after the weight, and in their order: for `left`, and for the rest."""
    result = types.UniTuple(left.dtype, 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        own, totals = (cgutils.unpack_tuple(builder, each)[1:] for each in args)
        sides = own, map(builder.fsub, totals, own)
        sums = [reduce(builder.fadd, [builder.fmul(x, x) for x in side]) for side in sides]
        return context.make_tuple(builder, result, sums)

    return result(left, whole), emit


def _unpack(builder: Any, records: Any, count_bits: Any) -> list[Any]:
    """Both parts have under 52 bits. The sum is made positive, and then its bias is taken off."""
    one, sign = _INTEGERS(1), _INTEGERS(_SIGN)
    counts = builder.and_(records, builder.sub(builder.shl(one, count_bits), one))
    sums, bias = (builder.lshr(each, count_bits) for each in (builder.xor(records, sign), sign))
    return [
        builder.fsub(_added_to(builder, 2.0**52, counts), _FLOATS(2.0**52)),
        builder.fsub(_added_to(builder, 2.0**52, sums), _added_to(builder, 2.0**52, bias)),
    ]


def _to_floats(builder: Any, integers: Any) -> Any:
    """AVX2 has no such instruction. Two halves convert exactly, and their sum rounds once."""
    if not HAS_NARROW_VECTORS:
        return builder.sitofp(integers, _FLOATS)
    high = builder.xor(builder.lshr(integers, _INTEGERS(32)), _INTEGERS(_bits(2.0**84) + 2**31))
    high = builder.fsub(builder.bitcast(high, _FLOATS), _FLOATS(2.0**84 + 2.0**63 + 2.0**52))
    low = builder.and_(integers, _INTEGERS(2**32 - 1))
    return builder.fadd(high, _added_to(builder, 2.0**52, low))


def _added_to(builder: Any, power: float, integers: Any) -> Any:
    """Write integers into the last places of a power of two."""
    return builder.bitcast(builder.or_(integers, _INTEGERS(_bits(power))), _FLOATS)


def _bits(number: float) -> int:
    return int.from_bytes(struct.pack(">d", number))

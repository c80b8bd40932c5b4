"""The operations on vectors and raw memory that only this engine's kernels use.

Importing this also gives vectors the operators `- * / & > >= <=`. Nothing here checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mgbdt.runtime.raw import emit_address, intrinsic
from mgbdt.runtime.simd import (
    Vector,
    define_operator,
    emit_load,
    emit_store,
    known_count,
    lane_numbers,
)


@intrinsic
def load_byte(_: Any, array: Any, offset: Any, byte: Any) -> Any:
    """One unsigned byte of an element."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        element, unit = emit_address(context, builder, array, args[0], args[1]), ir.IntType(8)
        address = builder.gep(builder.bitcast(element, unit.as_pointer()), [args[2]])
        return builder.zext(builder.load(address), ir.IntType(64))

    return types.int64(array, types.intp, types.intp), emit


@intrinsic
def copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy elements between two pointers, whose ranges don't overlap."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        size = context.get_abi_sizeof(context.get_data_type(target.dtype))
        cgutils.raw_memcpy(builder, *args, size)

    return types.void(target, target, types.intp), emit


@intrinsic
def add_atomically(_: Any, array: Any, offset: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and give what it was. It orders their other work."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = emit_address(context, builder, array, args[0], args[1])
        return builder.atomic_rmw("add", address, args[2], "acq_rel")

    return array.dtype(array, types.intp, array.dtype), emit


def emit_field(builder: Any, records: Any, field: int, lanes: int) -> Any:
    """One field of a vector that holds `lanes` records."""
    count = records.type.count
    return builder.shuffle_vector(
        records, records, lane_numbers(range(field, count, count // lanes))
    )


@intrinsic
def add_into(_: Any, array: Any, offset: Any, integers: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = emit_address(context, builder, array, args[0], args[1])
        emit_store(
            builder, address, builder.add(emit_load(builder, address, args[2].type), args[2])
        )

    return types.void(array, types.intp, integers), emit


@intrinsic
def any_set(_: Any, integers: Any) -> Any:
    """Whether any lane isn't 0."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(integers.lanes * integers.dtype.bitwidth))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(integers), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(*args)

    return chosen(mask, chosen, otherwise), emit


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.intp), emit


@intrinsic
def with_lane(_: Any, vector: Any, index: Any, scalar: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return vector(vector, types.intp, vector.dtype), emit


@intrinsic
def highest(_: Any, vector: Any) -> Any:
    """A vector of floats' greatest lane, in every lane."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        found = args[0]
        for step in range(vector.lanes.bit_length() - 1):
            order = lane_numbers([at ^ 1 << step for at in range(vector.lanes)])
            other = builder.shuffle_vector(found, found, order)
            found = builder.select(builder.fcmp_ordered(">", found, other), found, other)
        return found

    return vector(vector), emit


@intrinsic
def count_lanes(_: Any, vector: Any) -> Any:
    def emit(*_: Any) -> Any:
        return ir.IntType(64)(vector.lanes)

    return types.int64(vector), emit


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.zext(builder.ctpop(bits), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def tile(_: Any, vector: Any, times: Any) -> Any:
    """`vector` repeated end to end."""
    if (count := known_count(times)) is None:
        return None

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        order = lane_numbers(list(range(vector.lanes)) * count)
        return builder.shuffle_vector(args[0], args[0], order)

    return Vector(vector.dtype, vector.lanes * count)(vector, times), emit


define_operator(operator.sub, lambda ir, real, a, b: ir.fsub(a, b) if real else ir.sub(a, b))
define_operator(operator.mul, lambda ir, _, a, b: ir.fmul(a, b))
define_operator(operator.truediv, lambda ir, _, a, b: ir.fdiv(a, b))
define_operator(operator.and_, lambda ir, _, a, b: ir.and_(a, b))
define_operator(operator.gt, lambda ir, _, a, b: ir.fcmp_ordered(">", a, b), compares=True)
define_operator(operator.ge, lambda ir, _, a, b: ir.fcmp_ordered(">=", a, b), compares=True)
define_operator(operator.le, lambda ir, _, a, b: ir.fcmp_ordered("<=", a, b), compares=True)

"""Explicit SIMD for kernels: a vector type that LLVM maps onto whatever processor it finds.

Vectors can be added with `+`, and `define_operator` gives them other operators. Offsets count
elements from the start of a contiguous array or from a pointer, and nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model

from mgbdt.runtime.compiler import register_call
from mgbdt.runtime.processor import FUSES
from mgbdt.runtime.raw import emit_address, intrinsic


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(Vector)(_VectorModel)


def known_count(count: Any) -> int | None:
    """A count known at compile time: a constant, or the length of a tuple or a vector."""
    if isinstance(count, Vector):
        return count.lanes
    if isinstance(count, types.IntegerLiteral):
        return int(count.literal_value)
    return len(count) if isinstance(count, types.BaseTuple) else None


def lane_numbers(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(numbers)), list(numbers))


def emit_load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def emit_splat(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, lane_numbers([0] * lanes))


@intrinsic
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    if (count := known_count(lanes)) is None:
        return None
    vector = Vector(array.dtype, count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = emit_address(context, builder, array, args[0], args[1])
        return emit_load(builder, address, context.get_value_type(vector))

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit_store(builder, emit_address(context, builder, array, args[0], args[1]), args[2])

    return types.void(array, types.intp, vector), emit


@intrinsic
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    """A vector with `scalar` in every lane."""
    if (count := known_count(lanes)) is None:
        return None
    dtype = types.unliteral(scalar)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return emit_splat(builder, args[0], count)

    return Vector(dtype, count)(dtype, lanes), emit


@intrinsic
def multiply_add(_: Any, scalar: Any, vector: Any, addend: Any) -> Any:
    """`scalar * vector + addend`, with one rounding if `FUSES`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        factors = emit_splat(builder, args[0], vector.lanes), args[1]
        if not FUSES:
            return builder.fadd(builder.fmul(*factors), args[2])
        signature = ir.FunctionType(args[2].type, [args[2].type] * 3)
        name = f"llvm.fma.v{vector.lanes}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, [*factors, args[2]])

    return vector(vector.dtype, vector, addend), emit


@intrinsic
def reinterpret(_: Any, value: Any, kind: Any) -> Any:
    """The number, or the vector, of another NumPy type that has the same bits."""
    result = Vector(kind.dtype, value.lanes) if isinstance(value, Vector) else kind.dtype

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(types.unliteral(value), kind), emit


def define_operator(
    symbol: Any, emit_operation: Callable[..., Any], compares: bool = False
) -> None:
    def signature(args: tuple[Any, ...]) -> Any:
        if len(args) != 2 or not isinstance(args[0], Vector) or args[0] != args[1]:
            return None
        return (Vector(types.boolean, args[0].lanes) if compares else args[0])(*args)

    def emit(_: Any, builder: Any, called: Any, args: Any) -> Any:
        return emit_operation(builder, isinstance(called.args[0].dtype, types.Float), *args)

    register_call(symbol, signature)
    lower_builtin(symbol, Vector, Vector)(emit)


define_operator(operator.add, lambda ir, real, a, b: ir.fadd(a, b) if real else ir.add(a, b))

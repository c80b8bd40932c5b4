"""Raw memory for kernels: pointers, room on the stack and prefetching.

Offsets count elements from the start of a contiguous array or from a pointer. Nothing here checks
bounds, and a negative offset doesn't wrap around.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from mgbdt.runtime.fingerprints import record_source


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Let kernels call an operation that writes its own LLVM code."""
    record_source(definition)
    return _intrinsic(prefer_literal=True)(definition)


def emit_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    if not isinstance(array_type, types.CPointer):
        array = context.make_array(array_type)(context, builder, array).data
    return builder.gep(array, [offset])


@intrinsic
def pointer(_: Any, array: Any, offset: Any) -> Any:
    """An element's address, which can be indexed. It compiles much faster than a slice."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit_address(context, builder, array, *args)

    element = types.uint8 if array.dtype == types.boolean else array.dtype
    return types.CPointer(element)(array, types.intp), emit


@intrinsic
def on_stack(_: Any, like: Any, count: Any) -> Any:
    """A pointer to room for `count` elements of `like`'s type, until the function returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    size = int(count.literal_value)

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(like.dtype), size, zfill=False)
        room.align = 64
        return room

    return types.CPointer(like.dtype)(like, count), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an element to be brought into the cache. Any offset is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(emit_address(context, builder, array, *args), byte_pointer)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return types.void(array, types.intp), emit

"""Raw memory for kernels: pointers, room on the stack, prefetching and shared counters.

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
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an element to be brought into the cache. Any offset is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(emit_address(context, builder, array, *args), byte_pointer)
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return types.void(array, types.intp), emit


@intrinsic
def add_atomically(_: Any, array: Any, offset: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and give what it was. It orders their other work."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = emit_address(context, builder, array, args[0], args[1])
        return builder.atomic_rmw("add", address, args[2], "acq_rel")

    return array.dtype(array, types.intp, array.dtype), emit

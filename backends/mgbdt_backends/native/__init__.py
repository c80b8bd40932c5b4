"""The native engine: histogram trees in numba, on integer sums."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.native.backend import NativeBackend, NativeSpec

__all__ = ["NativeBackend", "NativeSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    register(NativeBackend)

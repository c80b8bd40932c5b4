"""The native engine: histogram trees in numba, on integer sums."""

from typing import TYPE_CHECKING

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from mgbdt_backends.native.backend import NativeBackend, NativeSpec
else:
    __getattr__, __dir__ = lazy_names(
        __name__, {"NativeBackend": "backend", "NativeSpec": "backend"}
    )

__all__ = ["NativeBackend", "NativeSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    from mgbdt_backends.native.backend import NativeBackend

    register(NativeBackend)

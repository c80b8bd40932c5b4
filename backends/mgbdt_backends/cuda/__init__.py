"""The native engine's trees, grown on an NVIDIA GPU."""

from typing import TYPE_CHECKING

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from mgbdt_backends.cuda.backend import CudaBackend, CudaSpec
else:
    __getattr__, __dir__ = lazy_names(__name__, {"CudaBackend": "backend", "CudaSpec": "backend"})

__all__ = ["CudaBackend", "CudaSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    from mgbdt_backends.cuda.backend import CudaBackend

    register(CudaBackend)

"""The native engine's trees, grown on an NVIDIA GPU."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_backends.cuda.backend import CudaBackend, CudaSpec

__all__ = ["CudaBackend", "CudaSpec"]


@hookimpl
def register_backends(register: Register) -> None:
    register(CudaBackend)

"""A matrix-free solver, for problems of any size."""

from mgbdt_solvers.native.solver import Native, NativeSpec

__all__ = ["Native", "NativeSpec"]

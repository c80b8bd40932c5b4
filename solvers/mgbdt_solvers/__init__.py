"""Solvers for convex regularisation problems."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_solvers.conic import Clarabel, Ecos, Osqp, Scs
from mgbdt_solvers.native import Native


@hookimpl
def register_solvers(register: Register) -> None:
    for solver in (Native, Clarabel, Scs, Osqp, Ecos):
        register(solver)

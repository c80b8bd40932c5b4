"""Solvers for convex regularisation problems."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register


@hookimpl
def register_solvers(register: Register) -> None:
    from mgbdt_solvers.conic import Clarabel, Ecos, Osqp, Scs
    from mgbdt_solvers.native import Native

    for solver in (Native, Clarabel, Scs, Osqp, Ecos):
        register(solver)

"""Solvers for convex regularisation problems."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register


@hookimpl
def register_solvers(register: Register) -> None:
    from mgbdt_solvers.conic.adapters import Clarabel, Ecos, Osqp, Scs
    from mgbdt_solvers.native.solver import Native

    for solver in (Native, Clarabel, Scs, Osqp, Ecos):
        register(solver)

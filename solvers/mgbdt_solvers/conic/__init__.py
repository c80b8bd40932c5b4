"""SCS, OSQP, ECOS and Clarabel, through cvxpy."""

from mgbdt_solvers.conic.adapters import (
    Clarabel,
    ClarabelSpec,
    Ecos,
    EcosSpec,
    Osqp,
    OsqpSpec,
    Scs,
    ScsSpec,
)

__all__ = ["Clarabel", "ClarabelSpec", "Ecos", "EcosSpec", "Osqp", "OsqpSpec", "Scs", "ScsSpec"]

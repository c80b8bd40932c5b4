"""What differs between cvxpy's solvers: their traits, limits and option names."""

from abc import abstractmethod
from typing import Any, Literal, TypeVar

from pydantic import PositiveFloat, PositiveInt

from mgbdt.interfaces.convex import Problem, Values
from mgbdt.interfaces.solver import Solver, SolverTrait
from mgbdt.specs import SolverSpec

CONES: frozenset[SolverTrait] = frozenset({"squared", "lasso", "l1", "l2", "box", "constraints"})


class ScsSpec(SolverSpec):
    kind: Literal["scs"] = "scs"
    tolerance: PositiveFloat = 1e-6
    max_iterations: PositiveInt = 100_000
    time_limit: PositiveFloat = 3600.0
    """In seconds."""


class OsqpSpec(SolverSpec):
    kind: Literal["osqp"] = "osqp"
    tolerance: PositiveFloat = 1e-7
    max_iterations: PositiveInt = 100_000
    time_limit: PositiveFloat = 3600.0


class ClarabelSpec(SolverSpec):
    kind: Literal["clarabel"] = "clarabel"
    tolerance: PositiveFloat = 1e-7
    max_iterations: PositiveInt = 200
    time_limit: PositiveFloat = 3600.0


class EcosSpec(SolverSpec):
    """ECOS has no time limit."""

    kind: Literal["ecos"] = "ecos"
    tolerance: PositiveFloat = 1e-6
    max_iterations: PositiveInt = 200


SpecType = TypeVar("SpecType", bound=SolverSpec)


class ConicSolver(Solver[SpecType]):
    traits = CONES
    max_entries = 20_000_000

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Keyword arguments for cvxpy's `solve`."""

    def solve(self, problem: Problem) -> Values:
        self.import_library()
        from mgbdt_solvers.conic.translation import Translation  # cvxpy is slow to import.

        return Translation(problem).solve(self.spec.kind, self.options())


class Scs(ConicSolver[ScsSpec]):
    spec_type = ScsSpec
    library = "scs"
    max_coupling = 10_000
    priority = 20

    def options(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(["eps_abs", "eps_rel"], self.spec.tolerance),
            "max_iters": self.spec.max_iterations,
            "time_limit_secs": self.spec.time_limit,
        }


class Osqp(ConicSolver[OsqpSpec]):
    """Quadratic programs only. It could state an L1 norm, but doesn't converge on one."""

    spec_type = OsqpSpec
    library = "osqp"
    traits = frozenset({"squared", "box", "constraints"})
    max_coupling = 4_000
    priority = 10

    def options(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(["eps_abs", "eps_rel"], self.spec.tolerance),
            "max_iter": self.spec.max_iterations,
            "time_limit": self.spec.time_limit,
            "polishing": False,  # It prints, whatever `verbose` says.
        }


class Clarabel(ConicSolver[ClarabelSpec]):
    spec_type = ClarabelSpec
    library = "clarabel"
    max_coupling = 6_000
    priority = 30

    def options(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], self.spec.tolerance),
            "max_iter": self.spec.max_iterations,
            "time_limit": self.spec.time_limit,
            "max_threads": 1,  # Rounding depends on the count.
            "static_regularization_constant": 1e-6,  # Its default fails on a singular kernel.
        }


class Ecos(ConicSolver[EcosSpec]):
    spec_type = EcosSpec
    library = "ecos"
    max_coupling = 2_000

    def options(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(["abstol", "reltol", "feastol"], self.spec.tolerance),
            "max_iters": self.spec.max_iterations,
        }

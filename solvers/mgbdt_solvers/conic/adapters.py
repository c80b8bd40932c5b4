"""What differs between cvxpy's solvers: their traits, limits and option names."""

from abc import abstractmethod
from typing import Any, Literal, TypeVar

from pydantic import PositiveFloat, PositiveInt

from mgbdt.interfaces.convex import Problem, Values
from mgbdt.interfaces.solver import Solver
from mgbdt.specs import SolverSpec
from mgbdt_solvers.conic.newton import newton

AIM = 1e-4
"""An interior point's error in the unknowns is about the root of its error in the objective."""


class ConicSpec(SolverSpec):
    tolerance: PositiveFloat = 1e-7
    """The error to allow, in a problem that is scaled to a size near 1."""
    max_iterations: PositiveInt = 200
    """The most iterations."""


class TimedSpec(ConicSpec):
    time_limit: PositiveFloat = 3600.0
    """The most seconds for one solve."""


class ScsSpec(TimedSpec):
    """SCS, a first-order conic solver."""

    kind: Literal["scs"] = "scs"
    tolerance: PositiveFloat = 1e-6
    max_iterations: PositiveInt = 100_000


class OsqpSpec(TimedSpec):
    """OSQP, a first-order solver of quadratic programs."""

    kind: Literal["osqp"] = "osqp"
    max_iterations: PositiveInt = 100_000


class ClarabelSpec(TimedSpec):
    """Clarabel, an interior-point conic solver."""

    kind: Literal["clarabel"] = "clarabel"


class EcosSpec(ConicSpec):
    """ECOS, an interior-point conic solver. It has no time limit."""

    kind: Literal["ecos"] = "ecos"
    tolerance: PositiveFloat = 1e-6


SpecType = TypeVar("SpecType", bound=SolverSpec)


class ConicSolver(Solver[SpecType]):
    traits = frozenset({"squared", "tobit", "lasso", "l1", "l2", "box", "linear", "constraints"})
    max_entries = 20_000_000
    aims_higher = False
    """It aims at `AIM` times its tolerance, and calls an answer that only meets it inaccurate."""

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Keyword arguments for cvxpy's `solve`."""

    def solve(self, problem: Problem) -> Values:
        if "tobit" in problem.needs:
            return newton(problem, self.solve)
        self.import_library()
        from mgbdt_solvers.conic.translation import Translation  # cvxpy is slow to import.

        return Translation(problem).solve(self.spec.kind, self.options(), self.aims_higher)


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
    traits = frozenset({"squared", "tobit", "box", "linear", "constraints"})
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
    aims_higher = True

    def options(self) -> dict[str, Any]:
        names = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
        return {
            **dict.fromkeys(names[:2], AIM * self.spec.tolerance),
            "tol_feas": self.spec.tolerance,
            **{f"reduced_{name}": self.spec.tolerance for name in names},
            "max_iter": self.spec.max_iterations,
            "time_limit": self.spec.time_limit,
            "max_threads": 1,  # Rounding depends on the count.
            "static_regularization_constant": 1e-6,  # Its default fails on a singular kernel.
        }


class Ecos(ConicSolver[EcosSpec]):
    spec_type = EcosSpec
    library = "ecos"
    max_coupling = 2_000
    aims_higher = True

    def options(self) -> dict[str, Any]:
        names = ("abstol", "reltol", "feastol")
        return {
            **dict.fromkeys(names, AIM * self.spec.tolerance),
            **{f"{name}_inacc": self.spec.tolerance for name in names},
            "max_iters": self.spec.max_iterations,
        }

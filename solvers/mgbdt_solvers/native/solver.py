"""The native solver's spec and traits."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from mgbdt.interfaces.convex import Problem, Values
from mgbdt.interfaces.solver import Solver
from mgbdt.specs import SolverSpec
from mgbdt_solvers.native.newton import newton
from mgbdt_solvers.native.proximal import proximal
from mgbdt_solvers.native.smooth import Budget, Smooth


class NativeSpec(SolverSpec):
    kind: Literal["native"] = "native"
    tolerance: PositiveFloat = 1e-7
    """Stop when the gradient has shrunk to this share of its first size."""
    max_iterations: PositiveInt = 100_000
    """An iteration is one product with the operators and one with their adjoints."""
    time_limit: PositiveFloat = 3600.0
    """In seconds."""


class Native(Solver[NativeSpec]):
    """Newton-CG for smooth problems; accelerated proximal gradient with a lasso or a box."""

    spec_type = NativeSpec
    traits = frozenset({"squared", "tobit", "lasso", "box"})
    priority = 100

    def solve(self, problem: Problem) -> Values:
        smooth = Smooth(problem, Budget(self.spec.max_iterations, self.spec.time_limit))
        if problem.needs <= {"squared", "tobit"}:
            return smooth.split(newton(smooth, self.spec.tolerance))
        return smooth.split(proximal(smooth, problem, self.spec.tolerance))

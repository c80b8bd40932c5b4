"""The native solver's spec and traits."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from mgbdt.interfaces.convex import Problem, Values
from mgbdt.interfaces.solver import Solver
from mgbdt.specs import SolverSpec
from mgbdt_solvers.native.multipliers import multipliers
from mgbdt_solvers.native.newton import newton
from mgbdt_solvers.native.proximal import Proximity, proximal
from mgbdt_solvers.native.smooth import Smooth


class NativeSolverSpec(SolverSpec):
    """A matrix-free solver, for problems of any size."""

    kind: Literal["native"] = "native"
    tolerance: PositiveFloat = 1e-7
    """Stop when the gradient has shrunk to this share of its first size."""
    max_iterations: PositiveInt = 100_000
    """An iteration is one product with the operators and one with their adjoints."""
    time_limit: PositiveFloat = 3600.0
    """The most seconds for one solve."""


class Native(Solver[NativeSolverSpec]):
    """Newton-CG for smooth problems; accelerated proximal gradient with a lasso or a box.

    Linear constraints are met by the method of multipliers, around either.
    """

    spec_type = NativeSolverSpec
    traits = frozenset({"squared", "tobit", "lasso", "box", "linear"})
    priority = 100

    def solve(self, problem: Problem) -> Values:
        smooth = Smooth(problem, self.spec.max_iterations, self.spec.time_limit)
        if problem.linear:
            return smooth.split(multipliers(smooth, problem, self.spec.tolerance))
        start = Proximity(smooth, problem)(np.zeros(smooth.size), 0.0)
        goal = smooth.goal(start, self.spec.tolerance)
        if problem.needs <= {"squared", "tobit"}:
            return smooth.split(newton(smooth, goal, start))
        return smooth.split(proximal(smooth, problem, goal, start))

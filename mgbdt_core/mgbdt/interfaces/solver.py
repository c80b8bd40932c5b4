"""`Solver`: says which convex problems it supports, and solves them."""

from abc import abstractmethod
from typing import ClassVar, Literal, TypeVar, get_args

from mgbdt.errors import MGBDTError
from mgbdt.interfaces.component import Component
from mgbdt.interfaces.convex import Problem, Values
from mgbdt.specs import SolverSpec

SpecType = TypeVar("SpecType", bound=SolverSpec)
SolverTrait = Literal["squared", "l1", "l2", "tobit", "lasso", "box", "linear", "constraints"]


class SolverError(MGBDTError, RuntimeError):
    """A solve was infeasible, inaccurate or out of time."""


class InfeasibleError(SolverError):
    """No answer meets all the constraints."""


class Solver(Component[SpecType]):
    """Traits, one for each thing that a `Problem` may hold:

    - `"squared"`, `"l1"`, `"l2"`, `"tobit"`: terms of that kind.
    - `"lasso"`: an L1 term on a variable itself, which is easier than on any expression.
    - `"box"`: limits on a variable's entries.
    - `"linear"`: linear equalities and inequalities.
    - `"constraints"`: any convex cvxpy constraints.
    """

    known_traits = get_args(SolverTrait)
    traits: ClassVar[frozenset[SolverTrait]] = frozenset()

    max_coupling: ClassVar[float] = float("inf")
    """The largest `Problem.coupling` that it takes."""
    max_entries: ClassVar[float] = float("inf")
    """The largest `Problem.n_entries` that it takes."""
    priority: ClassVar[int] = 0
    """`"auto"` picks the highest among the solvers that can take a problem."""

    @abstractmethod
    def solve(self, problem: Problem) -> Values:
        """The optimal value of each of `problem.graph.variables`, or a `SolverError`.

        The problem is one that this solver supports, and comes scaled to a size near 1.
        """

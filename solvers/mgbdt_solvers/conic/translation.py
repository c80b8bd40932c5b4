"""State a `Problem` in cvxpy, and read the answer."""

from typing import Any

import cvxpy as cp
import numpy as np

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Expression, ExpressionGraph, Problem, Term, Values, Variable
from mgbdt.interfaces.solver import InfeasibleError, SolverError
from mgbdt.types import HostArray

_INFEASIBLE = "the problem is infeasible: no correction meets all the constraints"
_CAUSES = {
    cp.INFEASIBLE: _INFEASIBLE,
    cp.INFEASIBLE_INACCURATE: _INFEASIBLE,
    cp.UNBOUNDED: "the problem is unbounded",
}


class Translation:
    def __init__(self, problem: Problem) -> None:
        self._symbols: dict[Any, Any] = {}
        self._constraints: list[Any] = []
        objective = sum(term.weight * self._penalty(term) for term in problem.terms)
        for limited in problem.limits:
            self._confine(self.lift(limited.expression), limited.lower, limited.upper)
        if problem.constraints is not None:
            stated = problem.constraints(self.lift)
            if not all(isinstance(item, cp.Constraint) and item.is_dcp() for item in stated):
                raise SpecError("constraints must return convex (DCP) cvxpy constraints.")
            self._constraints += stated
        self._model = cp.Problem(cp.Minimize(objective), self._constraints)

    def variable(self, size: int) -> Any:
        return cp.Variable(size)

    def equate(self, left: Any, right: Any) -> None:
        self._constraints.append(left == right)

    def lift(self, expression: Expression) -> Any:
        graph = ExpressionGraph([expression])
        for variable in graph.variables:
            self._symbols.setdefault(variable, cp.Variable(variable.size))
        [linear] = graph.evaluate(self._symbols, lambda step, symbol: step.lifted(symbol, self))
        return linear + cp.Constant(expression.constant)

    def solve(self, name: str, options: dict[str, Any], aims_higher: bool) -> Values:
        # These are the steps of cvxpy's `solve`, which would only warn of an inaccurate answer.
        try:
            data, chain, inverse = self._model.get_problem_data(name.upper(), solver_opts=options)
            raw = chain.solve_via_data(self._model, data, solver_opts=options)
        except cp.SolverError as error:
            raise SolverError(f"The solver {name!r} failed: {error}") from error
        answer = chain.invert(raw, inverse)
        if answer.status != cp.OPTIMAL and not (
            aims_higher and answer.status == cp.OPTIMAL_INACCURATE
        ):
            cause = _CAUSES.get(answer.status) or (
                f"it stopped with an inaccurate answer ({_own_status(raw) or answer.status}). "
                "Raise its time_limit, max_iterations or tolerance, or try another solver"
            )
            kind = InfeasibleError if cause == _INFEASIBLE else SolverError
            raise kind(f"The solver {name!r} failed: {cause}.")
        return {
            node: np.reshape(answer.primal_vars.get(symbol.id, np.zeros(node.size)), node.size)
            for node, symbol in self._symbols.items()
            if isinstance(node, Variable)
        }

    def _penalty(self, term: Term) -> Any:
        entries = self.lift(term.linear)
        if term.is_point:
            distance = entries - term.lower
        else:
            distance = cp.Variable(term.linear.size)
            self._confine(entries - distance, term.lower, term.upper)
        if term.kind == "l1":
            return term.row_weights @ cp.abs(distance)
        if (term.row_weights != 1).any():
            distance = cp.multiply(np.sqrt(term.row_weights), distance)
        return cp.sum_squares(distance) if term.kind == "squared" else cp.norm2(distance)

    def _confine(self, symbol: Any, lower: HostArray, upper: HostArray) -> None:
        if len(rows := np.flatnonzero(lower == upper)):
            self.equate(symbol[rows], lower[rows])
        if len(rows := np.flatnonzero(np.isfinite(lower) & (lower < upper))):
            self._constraints.append(symbol[rows] >= lower[rows])
        if len(rows := np.flatnonzero(np.isfinite(upper) & (lower < upper))):
            self._constraints.append(symbol[rows] <= upper[rows])


def _own_status(raw: Any) -> Any:
    """The solver's own words, which tell a time limit from an iteration limit."""
    if isinstance(raw, dict):
        return raw["info"].get("status") or raw["info"].get("infostring")
    return getattr(raw, "info", raw).status

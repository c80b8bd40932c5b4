"""The Tobit loss, which no cone can state, as a sequence of quadratic problems."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mgbdt.interfaces.convex import Problem, Term, Values
from mgbdt.interfaces.solver import SolverError
from mgbdt.types import HostArray

MAX_STEPS, MAX_HALVINGS = 50, 20
SMALL_STEP = 1e-3
"""In the noise's standard deviations. The error that is left is about its square."""
LEAST_CURVATURE = 1e-4
"""Over that of an exact value. Deep inside its interval, a row has none."""


def newton(problem: Problem, solve: Callable[[Problem], Values]) -> Values:
    """Newton's method. `solve` takes each step, within all of the problem's constraints."""
    point: Values = {variable: np.zeros(variable.size) for variable in problem.graph.variables}
    for number in range(MAX_STEPS):
        entries = problem.graph.forward(point)
        found = solve(replace(problem, terms=tuple(map(_quadratic, problem.terms, entries))))
        moves = zip(problem.terms, entries, problem.graph.forward(found), strict=False)
        steps = (abs(new - old).max() / t.sigma for t, old, new in moves if t.kind == "tobit")
        if max(steps) <= SMALL_STEP:
            return found
        # The start may break the constraints, so only the first step has to be taken whole.
        for _ in range(MAX_HALVINGS if number else 0):
            if problem.objective(found) <= problem.objective(point):
                break
            found = {variable: (found[variable] + point[variable]) / 2 for variable in found}
        point = found
    raise SolverError(
        f"The Tobit loss had not settled after {MAX_STEPS} steps. Use solver='native'."
    )


def _quadratic(term: Term, entries: HostArray) -> Term:
    """The squared term that has a Tobit term's slope and curvature at these entries."""
    if term.kind != "tobit":
        return term
    alike = replace(term, weight=0.5, row_weights=np.ones(len(entries)))
    _, slopes, curvatures = alike.derivatives(entries)
    curvatures = np.maximum(curvatures, LEAST_CURVATURE)
    best, weights = entries - slopes / curvatures, term.row_weights * curvatures
    return Term.of("squared", term.linear, best, weight=term.weight, row_weights=weights)

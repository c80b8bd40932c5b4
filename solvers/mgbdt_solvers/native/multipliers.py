"""The method of multipliers (an augmented Lagrangian), for linear constraints.

Each round adds a squared penalty on the constraints' rows, with limits shifted by the multipliers,
and solves that as a problem without constraints.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.interfaces.convex import Problem
from mgbdt.interfaces.solver import InfeasibleError
from mgbdt.types import HostArray
from mgbdt_solvers.native.newton import Inverse, newton
from mgbdt_solvers.native.proximal import proximal
from mgbdt_solvers.native.rows import inverse, unit_rows
from mgbdt_solvers.native.smooth import NEGLIGIBLE, Local, Smooth, inner

FIRST_STIFFNESS, LAST_STIFFNESS = 30.0, 1e7
"""The penalty's curvature over the objective's."""
GROWTH = 10.0
STUCK = 1e-6
"""If the unit rows' pulls cancel to this share of their violation, nothing can meet them."""


def multipliers(smooth: Smooth, problem: Problem, tolerance: float) -> HostArray:
    terms, matrix = unit_rows(problem, smooth.places)
    rows, point = smooth.over(terms), np.zeros(smooth.size)
    here = smooth.local(smooth.forward(point))
    diagonal = _typical_curvature(smooth, here)
    usual = float(diagonal.mean())
    shifts = [np.zeros(term.linear.size) for term in terms]
    error = _length([term.excess(shift) for term, shift in zip(terms, shifts, strict=True)])
    reach = error + float(np.linalg.norm(smooth.backward(here.slopes))) / usual
    enough = max(tolerance * reach, NEGLIGIBLE * np.sqrt(smooth.size))
    stiffness, accuracy = FIRST_STIFFNESS * usual, max(0.03 * reach, enough)
    has_lasso = "lasso" in problem.needs
    while True:
        penalties = [
            replace(term, lower=term.lower - shift, upper=term.upper - shift, weight=stiffness / 2)
            for term, shift in zip(terms, shifts, strict=True)
        ]
        whole = smooth.over([*smooth.terms, *penalties])
        if has_lasso:
            point = proximal(whole, problem, usual * accuracy, point)
        else:
            point = newton(whole, usual * accuracy, point, partial(_inverse, diagonal, matrix))
        entries = rows.forward(point)
        moved = [term.excess(own) for term, own in zip(penalties, entries, strict=True)]
        before, error = error, _length([new - old for new, old in zip(moved, shifts, strict=True)])
        if max(error, accuracy) <= enough:
            return point
        excess = [term.excess(own) for term, own in zip(terms, entries, strict=True)]
        if np.linalg.norm(rows.backward(excess)) < STUCK * _length(excess) > STUCK * enough:
            raise InfeasibleError(
                "The solver 'native' failed: the problem is infeasible: no correction meets all "
                "the constraints."
            )
        is_slow = error > max(before / 10, enough) and stiffness < LAST_STIFFNESS * usual
        growth = GROWTH if is_slow else 1.0
        stiffness, shifts = stiffness * growth, [shift / growth for shift in moved]
        accuracy = max(min(accuracy / 5, error), enough)


def _length(parts: list[HostArray]) -> float:
    return float(np.sqrt(inner(parts, parts)))


def _inverse(diagonal: HostArray, matrix: Any, here: Local) -> Inverse:
    curvatures = here.curvatures[-1]
    return inverse(diagonal, matrix[curvatures > 0], curvatures.max(initial=0))


def _typical_curvature(smooth: Smooth, here: Local) -> HostArray:
    """The mean of the Hessian's diagonal over each variable, from one random direction."""
    diagonal, random = np.zeros(smooth.size), np.random.default_rng(0)
    for place in smooth.places.values():
        probe = np.zeros(smooth.size)
        probe[place] = random.choice([-1.0, 1.0], place.stop - place.start)
        squares = [entries**2 for entries in smooth.forward(probe)]
        diagonal[place] = inner(squares, here.curvatures) / max(float(probe @ probe), 1)
    return np.maximum(diagonal, 1e-6 * diagonal.max() or 1.0)

"""The smooth terms of a problem, as a function of one flat vector."""

from collections.abc import Sequence
from copy import copy
from time import monotonic
from typing import NamedTuple

import numpy as np

from mgbdt.interfaces.convex import ExpressionGraph, Problem, Term, Values
from mgbdt.interfaces.solver import SolverError
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray

NEGLIGIBLE = 1e-12
"""A gradient entry that is only rounding, in a problem whose size is near 1."""


class Local(NamedTuple):
    """The objective's first and second derivatives by each term's entries."""

    slopes: list[HostArray]
    curvatures: list[HostArray]


class Smooth:
    def __init__(self, problem: Problem, iterations: int, seconds: float) -> None:
        self.terms = [term for term in problem.terms if term.is_smooth]
        self._graph = ExpressionGraph([term.linear for term in self.terms])
        self._iterations, self._deadline = iter(range(iterations)), monotonic() + seconds
        self.size = 0
        self.places = {}
        for variable in problem.graph.variables:
            self.places[variable] = slice(self.size, self.size + variable.size)
            self.size += variable.size

    def over(self, terms: Sequence[Term]) -> "Smooth":
        """Other terms, with the same unknowns, which draw on the same iterations and time."""
        other = copy(self)
        other.terms, other._graph = list(terms), ExpressionGraph([term.linear for term in terms])
        return other

    def split(self, point: HostArray) -> Values:
        return {variable: point[place] for variable, place in self.places.items()}

    def forward(self, point: HostArray) -> list[HostArray]:
        """Each term's entries. This counts as one iteration."""
        check_cancelled()
        is_spent = next(self._iterations, None) is None
        if is_spent or monotonic() > self._deadline:
            limit = "max_iterations" if is_spent else "time_limit"
            raise SolverError(
                f"The solver 'native' failed: it reached its {limit} with an inaccurate answer. "
                "Raise that or its tolerance, or penalise the corrections more."
            )
        return self._graph.forward(self.split(point))

    def backward(self, slopes: Sequence[HostArray]) -> HostArray:
        gradient = np.zeros(self.size)
        for variable, part in self._graph.backward(slopes).items():
            gradient[self.places[variable]] = part
        return gradient

    def local(self, entries: Sequence[HostArray]) -> Local:
        parts = [term.derivatives(own) for term, own in zip(self.terms, entries, strict=True)]
        return Local([part[1] for part in parts], [part[2] for part in parts])

    def goal(self, start: HostArray, tolerance: float) -> float:
        """The size of gradient that counts as solved."""
        first_gradient = self.backward(self.local(self.forward(start)).slopes)
        floor = NEGLIGIBLE * np.sqrt(self.size)
        return float(max(tolerance * np.linalg.norm(first_gradient), floor))


def moved(entries: Sequence[HostArray], by: Sequence[HostArray], step: float) -> list[HostArray]:
    return [start + step * change for start, change in zip(entries, by, strict=True)]


def inner(left: Sequence[HostArray], right: Sequence[HostArray]) -> float:
    return sum(float(one @ other) for one, other in zip(left, right, strict=True))

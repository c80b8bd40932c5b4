"""The convex problem that gives the tables their values: the loss, plus a penalty on roughness."""

from functools import reduce
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from mgbdt.forest.forest import offsets
from mgbdt.interfaces import Objective
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_plugins.layers.shapes.axes import Basis

_SIZES = np.geomspace(1e-2, 1e7, 28, dtype=np.float32)[:, None, None]
"""The prior variances that a term may have, over the noise in its best-known coefficient."""
_SMOOTHNESS = {1: [1, 1.5, 2], 2: [1, 1.5]}
"""For one column and for two: powers of the random walk's variances. 2 is about a cubic spline."""
_SOLVER = {"maxiter": 25, "ftol": 1e-5}


class Smooth:
    """A table of one or two columns, as a weighted sum of their shapes or of products of those."""

    curvature: HostArray
    """The loss's, along each coefficient."""
    ratios: HostArray
    """Each coefficient's prior variance, over its noise."""

    def __init__(self, *bases: Basis, sign: int = 0) -> None:
        self.bases, self.sign = bases, sign
        self.shape = tuple(basis.ranges.size for basis in bases)
        self.rows = np.asarray(np.ravel_multi_index([basis.rows for basis in bases], self.shape))
        self.variances = reduce(np.multiply.outer, [basis.variances for basis in bases])
        self.coefficients = np.zeros(self.variances.size)
        self._shapes = [basis.shapes for basis in bases]
        self._transposed = [each.T for each in self._shapes]

    def table(self, coefficients: HostArray) -> HostArray:
        """Each cell's value, in a flat array."""
        return _multiply(self._shapes, coefficients.reshape(self.variances.shape))

    def project(self, table: HostArray) -> HostArray:
        """The transpose of `table`."""
        return _multiply(self._transposed, table.reshape(self.shape))

    def totals(self, values: HostArray) -> HostArray:
        """The sum of the rows' values in each cell."""
        return np.bincount(self.rows, values, prod(self.shape)).reshape(self.shape)

    def choose_penalty(self, slopes: HostArray, curvatures: HostArray, ease: int = 0) -> float:
        """Shrink each coefficient as much as is expected, with the other terms held still.

        The mean is over the prior's sizes and smoothnesses, weighted by their marginal likelihood.
        Gives the logarithm of the highest likelihood, over that of having no such term.

        What the others leave understates a term that overlaps them. So an `ease` of 1 leans to
        larger sizes, each further one cuts the penalty by a third, and 4 takes the roughest prior.
        """
        squares = [each**2 for each in self._transposed]
        self.curvature = _multiply(squares, self.totals(curvatures)) + 1e-12
        pulls = self.curvature * self.coefficients - self.project(self.totals(slopes))
        powers = _SMOOTHNESS[len(self.bases)][: 1 if ease > 3 else None]
        unit = np.power.outer(self.variances.ravel(), powers).T * self.curvature
        unit = (unit / unit.max(axis=1, keepdims=True)).clip(1e-20).astype(np.float32)
        ratios = (_SIZES * unit).reshape(-1, len(pulls))
        lost = 1 / (1 + ratios)
        kept = ratios * lost
        evidence = (kept @ (pulls**2 / self.curvature) + np.log(lost).sum(axis=1)) / 2
        # Leaning to large sizes keeps weak columns. Leaning further would give noise a shape.
        leaning = (_SIZES ** (1 if ease else 0.25)).repeat(len(unit))
        chances = np.exp(evidence - evidence.max()) * leaning
        self.ratios = chances @ kept / (chances @ lost) * 1.5 ** np.clip(ease - 1, 0, 16)
        return float(evidence.max())


def solve(
    terms: list[Smooth], bias: float, objective: Objective, noise: float, total: float
) -> tuple[float, HostArray]:
    """Move the terms' coefficients toward the optimum. Gives the constant, and the rows' scores.

    The loss over `noise` counts in nats, and `total` is its curvature along the constant. A step
    against a term's sign is penalised, so that the other terms make up for its absence.
    """
    from scipy.optimize import minimize  # Slow to import.

    rows, starts = objective.rows, offsets([1, *(prod(term.shape) for term in terms)])
    design = _indicators([np.zeros(rows.count, np.intp), *(term.rows for term in terms)], starts)
    curvature = np.concatenate([[total], *(term.curvature for term in terms)])
    penalty = curvature / np.concatenate([[np.inf], *(term.ratios for term in terms)])
    # In these units, the penalised loss curves about equally along every coefficient.
    unit, transposed = (curvature + penalty) ** -0.5, design.T
    own = _spans(terms, offsets([1, *(term.variances.size for term in terms)]))
    cells = _spans(terms, starts)

    def tabulate(point: HostArray) -> HostArray:
        return np.concatenate([point[:1], *(term.table(point[at]) for term, at in own)])

    def penalised(scaled: HostArray) -> tuple[float, HostArray]:
        check_cancelled()
        tables = tabulate(point := scaled * unit)
        scores = design @ tables.astype(np.float32)[:, None]
        value = rows.count * objective.mean(scores) / noise + penalty @ point**2 / 2
        slopes = transposed @ rows.weigh(objective.gradient(scores))[:, 0] / np.float64(noise)
        for term, at in cells:
            if term.sign:  # The last cell is for missing values, which have no place in the order.
                steps = np.diff(tables[at][:-1])
                wrong = np.where(term.sign * steps < 0, steps, 0)
                value += total * wrong @ wrong / 2
                slopes[at][:-1] -= total * np.diff(wrong, prepend=0, append=0)
        slope = np.concatenate([slopes[:1], *(term.project(slopes[at]) for term, at in cells)])
        return value, (slope + penalty * point) * unit

    start = np.concatenate([[bias], *(term.coefficients for term in terms)]) / unit
    point = unit * minimize(penalised, start, jac=True, method="L-BFGS-B", options=_SOLVER).x
    for term, at in own:
        term.coefficients = point[at]
    return point[0], design @ tabulate(point).astype(np.float32)[:, None]


def _spans(terms: list[Smooth], starts: HostArray) -> list[tuple[Smooth, slice]]:
    """Each term with its part of an array that starts with the constant."""
    return [(term, slice(*ends)) for term, ends in zip(terms, pairwise(starts[1:]), strict=True)]


def _indicators(cells: list[HostArray], starts: HostArray) -> Any:
    """A sparse matrix that has, for each row, a 1 at its cell in each table."""
    from scipy.sparse import csr_array

    places = (np.array(cells, np.int32).T + starts[:-1].astype(np.int32)).ravel()
    ones, ends = np.ones(len(places), np.float32), np.arange(0, len(places) + 1, len(cells))
    return csr_array((ones, places, ends), (len(cells[0]), starts[-1]))


def _multiply(matrices: list[Any], table: HostArray) -> HostArray:
    """Apply one matrix along each dimension of a table, and flatten the result."""
    product: HostArray = matrices[0] @ table
    return (product @ matrices[1].T).ravel() if matrices[1:] else product

"""What regularizers and solvers are written with: expressions, problems and a model's leaves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mgbdt.data.links import Link
from mgbdt.leaves.kernel import KernelView
from mgbdt.leaves.table import LeafTable
from mgbdt.leaves.view import ForestLeaves, HasLeaves, LeafView
from mgbdt.problems.expressions import Expression, ExpressionGraph, Values, Variable
from mgbdt.problems.operators import Matrix, Operator
from mgbdt.problems.problem import Box, Constraint, Norm, Problem, Term
from mgbdt.types import HostArray

__all__ = [
    "Box",
    "Constraint",
    "Expression",
    "ExpressionGraph",
    "ForestLeaves",
    "HasLeaves",
    "KernelView",
    "LeafTable",
    "LeafView",
    "Link",
    "Matrix",
    "Norm",
    "Observations",
    "Operator",
    "Problem",
    "Statement",
    "Term",
    "Values",
    "Variable",
]

MEASURED_ENTRIES, MIN_MEASURED_ROWS = 3_000_000, 6_000
"""`distance` samples rows until rows × trees × scores is about the first of these."""


class Groups(NamedTuple):
    """Each row's group, as a place in `names`."""

    codes: HostArray
    names: Sequence[str]


@dataclass(frozen=True, eq=False)
class Statement:
    """A problem, and how its unknowns change the leaves."""

    problem: Problem
    change: Expression
    """What to add to each leaf."""
    delta_y: Expression | None = None
    """One entry for each row."""
    delta_z: Expression | None = None
    """One entry for each leaf."""
    findings: Callable[[Values], Mapping[str, HostArray]] = lambda values: {}
    """Named vectors to report, such as the suspect rows."""


@dataclass(eq=False)
class Observations:
    """A fitted model's leaves on some rows, and what is known of those rows.

    With three or more classes, an expression over rows or leaves has an entry for each class of
    each, and `y` is one-hot. Under a link, `prediction` and `misfit` are exact only at `estimate`,
    so `regularize` states the problem again at each answer until that stops moving.
    """

    view: KernelView
    y: HostArray
    """Numbers, numbers with NaN, or (rows, 2) bounds, as the regularizer's traits ask. For two
    classes it is 1 for the second, and 0 for the first."""
    weights: HostArray
    """Row weights whose mean, where they aren't zero, is 1."""
    graph: Callable[[int], Any]
    """The user's graph, or else one that joins each row to this many neighbours."""
    groups: Groups | None = None
    """The user's groups."""
    estimate: HostArray | None = None
    """The change of the leaves that has been found so far."""
    is_approximated: bool = field(default=False, init=False)
    """Whether an expression that it gave holds only near `estimate`."""

    @property
    def table(self) -> LeafTable:
        """The leaves, with their values and boxes, and the columns."""
        return self.view.table

    @property
    def link(self) -> Link:
        return self.table.model.link

    @cached_property
    def spread(self) -> float:
        """The usual size of a correction, for `Problem.scale`."""
        if not self.link.is_plain:
            return 1.0
        known = np.concatenate([self.y[np.isfinite(self.y)], self.view.predictions])
        size = abs(known).max()
        return float(max(known.std(), 1e-6 * size) or 1.0)

    @cached_property
    def scores(self) -> HostArray:
        """Each row's scores at `estimate`, of shape (rows, scores)."""
        start = self.table.predictions
        if self.estimate is None:
            return start
        return np.asarray(start + self.table.sums.product(self.estimate).reshape(start.shape))

    @cached_property
    def masses(self) -> HostArray:
        """The effective number of rows behind each entry of a change of the leaves."""
        return (
            self.table.sums.adjoint((self.weights[:, None] * (self._stiffness + 0.1)).ravel()) / 1.1
        )

    def leaf_change(self, prior: float = 1.0) -> tuple[Expression, Expression, HostArray]:
        """An unknown δ, the change of the leaves that it stands for, and each entry's mass m.

        A leaf moves by δ/√(T(m + prior)) among T trees, so δ has the scale of Δz.
        """
        directions = self.table.directions
        masses = directions.power(2).T @ self.masses
        unknown = Expression.unknown(len(masses))
        scaled = directions @ sparse.diags_array(1 / np.sqrt(self.table.n_trees * (masses + prior)))
        return unknown, scaled @ unknown, masses

    def shift(self) -> tuple[Expression, Expression]:
        """An unknown u for each score, and the change that adds u/√rows to every row's score."""
        table, (n_leaves, width) = self.table, self.table.values.shape
        everywhere = sparse.kron(np.ones((n_leaves, 1)), sparse.eye_array(width), "csr")
        possible = table.directions @ (table.directions.T @ everywhere)
        unknown = Expression.unknown(width)
        per_score = table.directions.shape[1] / table.values.size * table.n_trees
        return unknown, (possible / (per_score * np.sqrt(self.weights.sum()))) @ unknown

    def prediction(self, change: Expression) -> Expression:
        """Each row's predicted mean or probabilities, once `change` is added to the leaves."""
        self.is_approximated |= self.link.name != "identity" or self.link.clips
        slopes, predictions = self.link.slopes(self.scores), self.link.apply(self.scores)
        return self.step(change) * slopes.ravel() + predictions.ravel()

    def step(self, change: Expression) -> Expression:
        """How far `change` takes each row's scores from `scores`, less what softmax ignores."""
        moved = change if self.estimate is None else change - self.estimate
        return self._centred(moved.map(self.table.sums), self.scores)

    def misfit(self, change: Expression, weight: float = 1.0) -> Term:
        """The corrected model's loss on y, scaled to be like a sum of squared errors of scores."""
        link, weights = self.link, np.repeat(self.weights, self.scores.shape[1])
        if link.name == "identity":
            scores = change.map(self.table.sums) + self.table.predictions.ravel()
            return Term.of(
                "squared", scores, *self.best_scores(), weight=weight, row_weights=weights
            )
        self.is_approximated = True
        steps, curvatures = self.newton_steps()
        weights = weights * curvatures.ravel()
        return Term.of(
            "squared", self.step(change), steps.ravel(), weight=weight, row_weights=weights
        )

    def best_scores(self) -> tuple[HostArray, HostArray]:
        """The range of scores that best predict y without a link, which is open past a limit."""
        y, link = self.y.ravel(), self.link
        near = y.clip(link.lower, link.upper)
        return np.where(y <= link.lower, -np.inf, near), np.where(y >= link.upper, np.inf, near)

    def newton_steps(self) -> tuple[HostArray, HostArray]:
        """Each row's Newton step from `scores`, and its curvature over the model's mean one."""
        y = self.y.reshape(self.scores.shape)
        first = self.link.derivatives(self.table.predictions, y)[1]
        usual = max(np.average(first.mean(axis=1), weights=self.weights), 1e-12)
        gradients, curvatures = self.link.derivatives(self.scores, y)
        curvatures = np.maximum(curvatures, 1e-6 * usual)
        return -gradients / curvatures, curvatures / usual

    def distance(self, change: Expression) -> Term:
        """How far `change` moves the predictions from the model's own. It needs no y."""
        table, rows = self.table, np.flatnonzero(self.weights)
        share, width = 1.0, table.values.shape[1]
        most = max(MEASURED_ENTRIES // (table.n_trees * width), MIN_MEASURED_ROWS)
        if len(rows) > most:
            chances = self.weights[rows] * self._stiffness[rows].mean(axis=1)
            # Systematic sampling, in which rows that count for more are likelier.
            order = np.random.default_rng(0).permutation(len(rows))
            totals = np.cumsum(chances[order])
            drawn = np.searchsorted(totals, (np.arange(most) + 0.5) / most * totals[-1])
            kept, counts = np.unique(order[drawn], return_counts=True)
            rows, share = rows[kept], counts * totals[-1] / most / chances[kept]
        moved = change.map(table.sums.take(rows))
        weights = (share * self.weights[rows])[:, None] * self._stiffness[rows]
        return Term.of(
            "squared", self._centred(moved, self.scores[rows]), row_weights=weights.ravel()
        )

    def nearest(self, leaf_cost: float) -> Statement:
        """The problem of making the smallest change.

        It minimises `distance`, plus `leaf_cost` times each tree's own distance. Adding one
        constant to every row costs only the first part.
        """
        delta_z, change, _ = self.leaf_change()
        if not self.table.holds_probabilities:
            change += self.shift()[1]
        penalty = Term.of("squared", delta_z, weight=leaf_cost / self.table.n_trees)
        problem = Problem((self.distance(change), penalty), self.spread)
        return Statement(problem, change, delta_z=self.as_delta_z(change))

    def as_delta_z(self, change: Expression) -> Expression:
        """A change of the leaves in the units of Δz, for `Statement.delta_z`."""
        return change / np.repeat(self.view.leaf_scale, self.table.values.shape[1])

    @cached_property
    def _stiffness(self) -> HostArray:
        """How much a change of each score matters, with a mean of 1."""
        slopes = self.link.slopes(self.scores) + 1e-300
        return np.asarray(slopes / np.average(slopes.mean(axis=1), weights=self.weights))

    def _centred(self, moved: Expression, scores: HostArray) -> Expression:
        if self.link.name != "softmax":
            return moved
        (n_rows, width), chances = scores.shape, self.link.apply(scores)
        blocks = np.eye(width) - chances[:, None, :]
        centring = sparse.bsr_array((blocks, np.arange(n_rows), np.arange(n_rows + 1)))
        return moved.map(Matrix(centring.tocsr()))

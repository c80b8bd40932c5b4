"""Move a model to a new region or period, from a few of its rows."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from mgbdt.interfaces.convex import Expression, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec
from mgbdt.types import HostArray

COSTS = np.logspace(-2, 3, 21)
LOG_COST_SPREAD = 2.0
"""Before any row is seen, the logarithm of the cost is taken to be within about this of 0."""
MAX_TRIAL_ROWS = 1_000
"""The cost is chosen on at most this many rows. It is a prior, which more rows don't change."""
SLOPE_SHARE = 0.1
"""The prior variance of rescaling the model's scores, over that of changing a row's leaves."""
SHIFT_COST = 0.03
CROWD, CROWD_COST = 300.0, 0.01
"""Each row of a leaf past the first `CROWD` adds to its cost, which keeps large problems quick."""
N_CHOICES = 3
"""Under a link, the cost is chosen afresh in this many rounds, and then kept."""


class AdaptSpec(RegularizerSpec):
    """Fit the new rows' errors by ridge, on the leaves, a constant and the model's own scores."""

    kind: Literal["adapt"] = "adapt"
    cost: PositiveFloat | None = None
    """The ridge penalty. By default, leave-one-out chooses it."""


class Adapt(Regularizer[AdaptSpec]):
    """Reports the penalty that it used as `solution_.findings["cost"]`."""

    spec_type = AdaptSpec
    traits = frozenset({"links", "leaves"})

    def __init__(self, spec: AdaptSpec) -> None:
        super().__init__(spec)
        self._costs: list[float] = []

    def state(self, data: Observations) -> Statement:
        if len(self._costs) < N_CHOICES:
            self._costs.append(self.spec.cost or _best_cost(data))
        cost = self._costs[-1]
        delta_z, change, masses = data.leaf_change(cost)
        prices = (cost + CROWD_COST * np.maximum(masses - CROWD, 0)) / (masses + cost)
        terms = [Term.of("squared", delta_z, row_weights=prices)]
        # These unknowns are scaled as the leaves' are, to give each a curvature near 1.
        shift, everywhere = data.shift()
        size = data.weights.sum()
        terms.append(Term.of("squared", shift, weight=SHIFT_COST / size))
        slope, price = Expression.unknown(1), cost / SLOPE_SHARE
        terms.append(Term.of("squared", slope, weight=price / (size + price)))
        change += everywhere + slope * (_standardised(data) / np.sqrt(size + price))
        problem = Problem((*terms, data.misfit(change)), data.spread)
        found = {"cost": np.array([cost])}
        return Statement(problem, change, delta_z=data.as_delta_z(change), findings=lambda _: found)


def _standardised(data: Observations) -> HostArray:
    """The change of the leaves that adds the trees' own scores, centred and of unit spread."""
    table, shares = data.table, data.weights / data.weights.sum()
    values = table.values
    reached = table.sums.adjoint(np.repeat(shares, values.shape[1])).reshape(values.shape)
    means = np.add.reduceat(reached * values, table.offsets[:-1])
    centred = (values - np.repeat(means, np.diff(table.offsets), axis=0)).ravel()
    spread = np.sqrt(shares @ (table.sums.product(centred).reshape(len(shares), -1) ** 2).mean(1))
    # Rows that all get one score say nothing of the slope.
    return np.asarray(centred / spread if spread > 1e-6 * data.spread else 0 * centred)


def _best_cost(data: Observations) -> float:
    """By the closed form of leave-one-out, on the quadratic model of the loss."""
    table, counted = data.table, np.flatnonzero(data.weights)
    if len(counted) < 3:
        return float(COSTS[-1])
    rows = np.random.default_rng(0).permutation(counted)[:MAX_TRIAL_ROWS]
    members: Any = replace(table.sums.take(rows), width=1).matrix
    kernel = (members @ members.T).toarray() / table.n_trees
    own = table.sums.product(_standardised(data)).reshape(data.scores.shape)[rows]
    steps, curvatures = (part[rows] for part in data.newton_steps())
    start = table.predictions[rows]
    wanted, left_out = data.scores[rows] + steps - start, []
    for score in range(start.shape[1]):
        whole = kernel + SLOPE_SHARE * np.outer(own[:, score], own[:, score])
        left_out.append(
            _left_out(whole, wanted[:, score], data.weights[rows] * curvatures[:, score])
        )
    y = data.y.reshape(data.scores.shape)[rows]
    losses = [
        data.weights[rows] @ data.link.loss(start + each, y) for each in np.stack(left_out, -1)
    ]
    # On a few rows the least loss is mostly luck, so average the costs by how likely each is.
    ratios = (np.array(losses) + 1e-300) / (min(losses) + 1e-300)
    chances = np.exp(-len(rows) / 2 * np.log(ratios) - (np.log(COSTS) / LOG_COST_SPREAD) ** 2 / 2)
    return float(np.exp(np.average(np.log(COSTS), weights=chances)))


def _left_out(kernel: HostArray, y: HostArray, weights: HostArray) -> HostArray:
    """Shape (costs, rows): each row's prediction by ridge and a constant, from the other rows."""
    roots = np.sqrt(weights)
    level = roots / np.linalg.norm(roots)

    def centred(matrix: HostArray) -> HostArray:
        return np.asarray(matrix - np.outer(level, level @ matrix))

    sizes, vectors = np.linalg.eigh(centred(centred(kernel * np.outer(roots, roots)).T))
    vectors = centred(vectors)
    missed = COSTS[:, None] / (np.maximum(sizes, 0) + COSTS[:, None])
    errors = (missed * (vectors.T @ (roots * y))) @ vectors.T
    return np.asarray(y - errors / np.maximum(missed @ (vectors**2).T, 1e-12) / roots)

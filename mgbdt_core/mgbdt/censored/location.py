"""The centre of the predicted distribution: corrected trees that also see a linear score."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mgbdt.censored.linear import Design, Linear, expected, fit_tobit
from mgbdt.convex.editable import Editable
from mgbdt.convex.estimator import restore_ensemble
from mgbdt.convex.expressions import Expression
from mgbdt.convex.growing import extra_trees, grow
from mgbdt.convex.kernel import KernelView
from mgbdt.convex.leaf_table import LeafTable
from mgbdt.convex.regularizing import read_sample, settle
from mgbdt.convex.statement import Solution
from mgbdt.convex.tobit import noise_scale
from mgbdt.errors import DataError
from mgbdt.runtime import Key
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray, State

T = dict(
    rounds=3,
    imp=25,
    ridge=3.0,
    leaf=25,
    minleaf=2,
    cost=0.3,
    mincost=0.01,
    cols=(1.0, 0.4),
    trees=100,
    qp=1,
    fold=25,
)
MIN_SIGMA = 0.01


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows, with the target on a scale where its spread is near 1."""

    inputs: HostArray
    bounds: HostArray
    weights: HostArray

    def take(self, rows: HostArray) -> "Rows":
        return Rows(self.inputs[rows], self.bounds[rows], self.weights[rows])

    def sigma(self, centre: HostArray) -> float:
        lower, upper = self.bounds.T - centre
        return noise_scale(lower, upper, self.weights, MIN_SIGMA)

    def linear_score(self) -> Linear:
        design = Design(self.inputs, T["ridge"] * self.inputs.shape[1])
        return fit_tobit(design, None, self.bounds, self.weights)[0]


@dataclass(frozen=True, eq=False)
class Location:
    linear: Linear
    ensemble: Editable

    def __call__(self, inputs: HostArray) -> HostArray:
        """Two estimates for each row: the trees' and the linear score."""
        trees = self.ensemble.predict(_with_score(inputs, self.linear))
        return np.column_stack([trees, self.linear(inputs)])

    def state(self) -> State:
        return {"linear": self.linear.coefficients, "ensemble": self.ensemble.state()}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        linear = Linear.restore(state, "linear", n_inputs)
        return cls(linear, restore_ensemble(state["ensemble"], n_inputs + 1, 1))


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to grow and correct trees on these rows, or on some of them."""

    rows: Rows
    labels: HostArray
    """What the trees are grown on. NaN leaves a row out of the growing."""
    ensemble: Any
    fold_ensemble: Any
    """A cheaper one, for the fits that only measure errors."""
    regularizer: RegularizerSpec
    solver: SolverSpec | None

    def take(self, rows: HostArray) -> "Recipe":
        labels, trees = self.labels[rows], self.fold_ensemble
        return replace(self, rows=self.rows.take(rows), labels=labels, ensemble=trees)

    def fit(self, key: Key) -> tuple[Location, Solution]:
        linear, known = self.rows.linear_score(), ~np.isnan(self.labels)
        if not known.any():
            raise DataError(
                "The slides' formulation grows trees on uncensored rows, and there are too few. "
                "Use solver='native'."
            )
        inputs, weights = _with_score(self.rows.inputs, linear), self.rows.weights
        trees = grow(self.ensemble, inputs[known], self.labels[known], weights[known], key)
        plugin = self.regularizer.build()
        sample = read_sample(trees, inputs, self.rows.bounds, plugin, weights)
        change, solution = settle(plugin.state(sample), sample, self.solver)
        return Location(linear, sample.view.table.folded(change[:, None])), solution


def published(rows: Rows, ensemble: Any, solver: SolverSpec | None) -> Recipe:
    """The slides: trees on the uncensored rows, and a hinge on the others."""
    lower, upper = rows.bounds.T
    trees = extra_trees(50, 10, 0.5) if ensemble is None else ensemble
    labels = np.where(lower == upper, lower, np.nan)
    return Recipe(rows, labels, trees, trees, RegularizerSpec.parse("censored"), solver)


def regrown(rows: Rows, ensemble: Any, solver: SolverSpec | None, key: Key) -> Recipe:
    """Trees on every row, with censored labels imputed, and then the Tobit loss.

    The noisier the target, the larger the leaves and the dearer their corrections.
    """
    linear = rows.linear_score()
    inputs, centre = _with_score(rows.inputs, linear), linear(rows.inputs)
    no_columns = Design(rows.inputs[:, :0], 0.0)
    total = np.exp(fit_tobit(no_columns, None, rows.bounds, rows.weights)[1].coefficients[0])
    for number in range(T["rounds"] + 1):
        sigma = rows.sigma(centre)
        labels, noise = expected(rows.bounds, centre, sigma), min((sigma / total) ** 2, 0.95)
        if number < T["rounds"]:
            trees = grow(_trees(T["imp"], noise), inputs, labels, rows.weights, key.child(number))
            view = KernelView(LeafTable(trees, inputs), rows.weights)
            others, has_others = view.left_out(Expression.fixed(labels))
            centre = np.where(has_others, others.constant, centre)
    cost = max(T["cost"] * noise / (1 - noise), T["mincost"])
    tobit = RegularizerSpec.parse({"kind": "tobit", "leaf_cost": cost, "sigma": sigma})
    if ensemble is not None:
        return Recipe(rows, labels, ensemble, ensemble, tobit, solver)
    return Recipe(rows, labels, _trees(T["trees"], noise), _trees(T["fold"], noise), tobit, solver)


def _trees(n_trees: int, noise: float) -> Any:
    """`noise` is the share of the target's variance that the inputs don't explain."""
    leaf_rows = max(T["minleaf"], round(T["leaf"] * noise ** T["qp"]))
    return extra_trees(n_trees, leaf_rows, float(np.interp(noise, (0, 1), T["cols"])))


def _with_score(inputs: HostArray, linear: Linear) -> HostArray:
    return np.column_stack([inputs, linear(inputs).astype(np.float32)])

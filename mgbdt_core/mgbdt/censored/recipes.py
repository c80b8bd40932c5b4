"""How trees are grown and corrected on censored rows: the slides' way, and the default."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.censored.ensembles import BoostedTrees, Trees, UsersTrees, boosted_trees, random_trees
from mgbdt.censored.linear import expected
from mgbdt.censored.location import Location
from mgbdt.censored.random_trees import RandomTrees
from mgbdt.censored.rows import Rows
from mgbdt.convex.regularizing import observe, solve_statement
from mgbdt.convex.solution import Solution
from mgbdt.errors import DataError
from mgbdt.interfaces.convex.expressions import Expression
from mgbdt.interfaces.convex.kernel import KernelView
from mgbdt.interfaces.convex.leaf_table import IdleTreesError, LeafTable
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.runtime import Key
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray

IMPUTATIONS = 3
IMPUTING_TREES, FOLD_TREES, FINAL_TREES = 20, 25, 100


@dataclass(frozen=True, eq=False)
class Recipe:
    rows: Rows
    labels: HostArray
    """What the ensembles are grown on. NaN leaves a row out of the growing."""
    trees: Trees
    fold_trees: Trees
    """Perhaps cheaper ones, for the fits that only measure errors."""
    regularizer: RegularizerSpec
    solver: SolverSpec
    boosting: BoostedTrees | None = None
    """A second ensemble. It is grown first, and may impute the censored labels afresh."""

    def for_fold(self, rows: HostArray) -> "Recipe":
        labels = self.labels[rows]
        return replace(self, rows=self.rows.take(rows), labels=labels, trees=self.fold_trees)

    def fit(self, key: Key) -> tuple[Location, Solution | None]:
        """Grow each ensemble and correct it. The solution is that for `trees`."""
        linear, known = self.rows.linear_score(), ~np.isnan(self.labels)
        rows, labels, boosted = self.rows.scored(linear), self.labels, []
        if self.boosting is not None:
            boosted.append(self._corrected(self.boosting.grow(rows, labels, key), rows)[0])
            if self.boosting.is_tobit:
                centre = boosted[0].predict(rows.inputs)[:, 0]
                labels = expected(rows.bounds, centre, self.boosting.sigma)
        grown = self.trees.grow(rows.inputs[known], labels[known], rows.weights[known], key)
        trees, solution = self._corrected(grown, rows)
        return Location(linear, (trees, *boosted)), solution

    def _corrected(self, trees: LeafView, rows: Rows) -> tuple[LeafView, Solution | None]:
        plugin = self.regularizer.build()
        try:
            sample = observe(trees, rows.inputs, rows.bounds, plugin, rows.weights)
        except IdleTreesError:
            return trees, None
        change, solution = solve_statement(plugin.state(sample), sample, self.solver)
        return sample.view.table.folded(change[:, None]), solution


def published(rows: Rows, ensemble: Any, solver: SolverSpec) -> Recipe:
    """The slides: trees on the uncensored rows, and a hinge on the others."""
    lower, upper = rows.bounds.T
    if (lower < upper).all():
        raise DataError(
            f"With the solver {solver.kind!r}, trees are grown on the uncensored rows, and there "
            "are none. Use solver='native'."
        )
    trees = RandomTrees(50, 10, 0.5) if ensemble is None else UsersTrees(ensemble)
    labels = np.where(lower == upper, lower, np.nan)
    return Recipe(rows, labels, trees, trees, RegularizerSpec.parse("censored"), solver)


def regrown(rows: Rows, ensemble: Any, solver: SolverSpec, key: Key) -> Recipe:
    """Trees on every row, with censored labels imputed, and then the Tobit loss.

    The noisier the target, the smaller the trees and the dearer their corrections.
    """
    scored, total = rows.scored(rows.linear_score()), rows.intercept_only()[1]
    centre = scored.inputs[:, -1].astype(np.float64)
    for number in range(IMPUTATIONS + 1):
        sigma = rows.sigma(centre)
        labels, noise = expected(rows.bounds, centre, sigma), min((sigma / total) ** 2, 0.95)
        if number < IMPUTATIONS:
            template = random_trees(IMPUTING_TREES, noise)
            trees = template.grow(scored.inputs, labels, rows.weights, key.child(number))
            view = KernelView(LeafTable(trees, scored.inputs), rows.weights, trees.rule)
            others, has_others = view.left_out(Expression.fixed(labels))
            centre = np.where(has_others, others.constant, centre)
    cost = max(0.3 * noise / (1 - noise), 0.01)
    tobit = RegularizerSpec.parse({"kind": "tobit", "leaf_cost": cost, "sigma": sigma})
    if ensemble is not None:
        given = UsersTrees(ensemble)
        return Recipe(rows, labels, given, given, tobit, solver)
    whole, fold = (random_trees(count, noise) for count in (FINAL_TREES, FOLD_TREES))
    return Recipe(rows, labels, whole, fold, tobit, solver, boosted_trees(noise, sigma))

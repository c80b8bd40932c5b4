"""How trees are grown and corrected on censored rows: the published way, and the default."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.censored.regressor import CensoredSettings
from mgbdt.convex.observing import observe
from mgbdt.convex.solving import Solution, solve_statement
from mgbdt.convex.views import leaf_view, plain_view
from mgbdt.errors import DataError
from mgbdt.estimators.growing import extra_trees, grow
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.interfaces import Booster
from mgbdt.interfaces.convex import Expression, KernelView
from mgbdt.leaves.table import IdleTreesError, LeafTable
from mgbdt.leaves.view import LeafView
from mgbdt.problems.tobit import truncated
from mgbdt.registry import default
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, Growth, RegularizerSpec, SolverSpec
from mgbdt.types import HostArray
from mgbdt_plugins.regularizers.censored_trees.location import (
    Location,
    fit_tobit,
    linear,
    spread_around,
    with_column,
)

RIDGE = 3.0
"""The linear model's prior is that the features explain one part in this many of the variance."""
IMPUTATIONS = 3
FULL_CELLS, FULL_ROWS = 50_000, 20_000
"""Past these, a noisy and a clean target get fewer extra trees, which take most of the time."""
ROUNDS_PER_STEP = 5
MIN_CURVATURE = 0.02
NOISY = 0.25
"""With more noise than this, imputed labels are a steadier target than the likelihood."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """Training rows, and how to fit a `Location` to them."""

    inputs: HostArray
    bounds: HostArray
    """On a scale where the target's spread is near 1."""
    weights: HostArray
    labels: HostArray
    """What the ensembles are grown on. NaN leaves a row out of the growing."""
    trees: Any
    fold_trees: Any
    """Trees for the fits on folds, which only measure errors and so may be fewer."""
    regularizer: RegularizerSpec
    solver: SolverSpec | None
    boosting: Growth | None = None
    """A second ensemble, which is grown first."""
    sigma: float | None = None
    """If given, boosting follows the Tobit likelihood, and imputes the labels afresh."""

    def for_fold(self, rows: HostArray) -> "Recipe":
        arrays = ("inputs", "bounds", "weights", "labels")
        return replace(self, trees=self.fold_trees, **{n: vars(self)[n][rows] for n in arrays})

    def fit(self, key: Key) -> tuple[Location, Solution | None]:
        """Grow each ensemble and correct it. The solution is that for `trees`."""
        line, known = _fit_linear(self.inputs, self.bounds, self.weights), ~np.isnan(self.labels)
        inputs, labels = with_column(self.inputs, linear(line, self.inputs)), self.labels
        boosted = []
        if self.boosting is not None:
            boosted.append(self._corrected(self._boost(self.boosting, inputs, key), inputs)[0])
            if self.sigma:
                labels = _imputed(self.bounds, boosted[0].predict(inputs)[:, 0], self.sigma)
        grown = grow(self.trees, inputs[known], labels[known], self.weights[known], key)
        trees, solution = self._corrected(plain_view(grown), inputs)
        return Location(line, (trees, *boosted)), solution

    def _boost(self, growth: Growth, inputs: HostArray, key: Key) -> LeafView:
        """Newton steps on the intervals' likelihood. Imputed labels are intervals of no width."""
        booster, sigma = Booster(growth, inputs.shape[1], 1), self.sigma or 1.0
        base = np.average(self.labels, weights=self.weights)
        scores = np.full((len(inputs), 1), base, np.float32)
        bounds = self.bounds if self.sigma else np.column_stack([self.labels, self.labels])
        rounds = ROUNDS_PER_STEP if self.sigma else growth.rounds
        for step in range(growth.rounds // rounds):
            scores = booster.refresh(inputs, scores)
            noise = truncated(*(bounds - scores).T / sigma)
            curvature = np.maximum(1 - noise.variance, MIN_CURVATURE)
            steps = (sigma * noise.mean / curvature)[:, None].astype(np.float32)
            weights = (self.weights * curvature).astype(np.float32)
            booster.grow(inputs, steps, Rows(len(steps), weights), weights, key.child(step), rounds)
        return leaf_view(booster.forest.with_values(booster.forest.values, [base]))

    def _corrected(self, trees: LeafView, inputs: HostArray) -> tuple[LeafView, Solution | None]:
        plugin = self.regularizer.build()
        try:
            data = observe(trees, inputs, self.bounds, [plugin], self.weights)
        except IdleTreesError:
            return trees, None
        change, solution = solve_statement(plugin.state(data), data, self.solver)
        return data.view.table.folded(change[:, None]), solution


def choose_recipe(
    tobit: RegularizerSpec,
    settings: CensoredSettings,
    rows: ScaledRows,
    bounds: HostArray,
    is_exact: HostArray,
    key: Key,
) -> Recipe:
    """The published recipe if the settings ask for it, and otherwise the default one.

    The published recipe grows trees on the uncensored rows, and puts a hinge loss on the others.
    The default grows them on every row, with censored labels imputed. The noisier the target, the
    smaller its trees and their corrections are.
    """
    inputs, weights, trees = rows.inputs, rows.weights, settings.template()
    if settings.is_published:
        if not is_exact.any():
            raise DataError(
                "The published formulation grows trees on the uncensored rows, and there are "
                "none. Leave form and regularizer at their defaults."
            )
        labels = np.where(is_exact, _imputed(bounds, np.zeros(len(bounds)), 1.0), np.nan)
        bounds = np.where(is_exact[:, None], labels[:, None], bounds)
        trees = extra_trees(50, 10, 0.5) if trees is None else trees
        problem = settings.regularizer or RegularizerSpec.parse(default("published censoring"))
        return Recipe(inputs, bounds, weights, labels, trees, trees, problem, settings.solver)
    data = inputs, bounds, weights
    solver = settings.solver or SolverSpec.parse(default("rough solver"))
    labels, sigma, noise = _impute(*data, key)
    tobit = tobit.replace(leaf_cost=max(0.3 * noise / (1 - noise), 0.01), sigma=sigma)
    if trees is not None:
        return Recipe(*data, labels, trees, trees, tobit, solver)
    forests = _forest(100, noise, inputs), _forest(25, noise, inputs)
    boosting = _growth(settings.backend, noise)
    return Recipe(*data, labels, *forests, tobit, solver, boosting, sigma * (noise < NOISY))


def _impute(
    inputs: HostArray, bounds: HostArray, weights: HostArray, key: Key
) -> tuple[HostArray, float, float]:
    """Labels from leave-one-out predictions, the noise's σ, and its share of the variance."""
    centre = linear(_fit_linear(inputs, bounds, weights), inputs)
    inputs = with_column(inputs, centre)
    total = np.exp(fit_tobit((inputs[:, :0], inputs[:, :0]), (0, 0), bounds, weights)[1][0])
    for number in range(IMPUTATIONS + 1):
        sigma = spread_around(centre, bounds, weights)
        labels, noise = _imputed(bounds, centre, sigma), min((sigma / total) ** 2, 0.95)
        if number < IMPUTATIONS:
            forest = _forest(20, noise, inputs)
            trees = leaf_view(grow(forest, inputs, labels, weights, key.child(number)))
            view = KernelView(LeafTable(trees, inputs), weights, trees.rule)
            others, has_others = view.left_out(Expression.fixed(labels))
            centre = np.where(has_others, others.constant, centre)
    return labels, sigma, noise


def _imputed(bounds: HostArray, centre: HostArray, sigma: float) -> HostArray:
    """Each row's mean, given its interval and a normal prediction."""
    return np.asarray(centre + sigma * truncated(*(bounds.T - centre) / sigma).mean)


def _fit_linear(inputs: HostArray, bounds: HostArray, weights: HostArray) -> HostArray:
    return fit_tobit((inputs, inputs[:, :0]), (RIDGE * inputs.shape[1], 0), bounds, weights)[0]


def _forest(most_trees: int, noise: float, inputs: HostArray) -> Any:
    """A noisy target gets large leaves. On a large table, a few trees do nearly as well as many."""
    clean = 1.2 * np.clip(np.sqrt(FULL_ROWS / len(inputs)), 0.2, 1)
    share = _between(noise, clean, np.clip(FULL_CELLS / inputs.size, 0.15, 1))
    leaf_rows, columns = round(_between(noise, 4, 25)), _between(noise, 1.0, 0.4)
    return extra_trees(round(most_trees * share), leaf_rows, columns)


def _growth(backend: BackendSpec, noise: float) -> Growth:
    return Growth(
        backend=backend,
        rounds=round(_between(noise, 350, 55)),
        max_depth=round(_between(noise, 7, 3)),
        learning_rate=_between(noise, 0.1, 0.04),
        min_leaf_weight=_between(noise, 1.3, 5),
        row_fraction=0.8,
        column_fraction=0.7,
        split_noise=0.6 * backend.implementation.supports("split_noise"),
    )


def _between(noise: float, clean: float, noisy: float) -> float:
    return float(clean * (noisy / clean) ** np.sqrt(noise))

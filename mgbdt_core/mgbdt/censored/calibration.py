"""A distribution around the centre, learned from predictions for rows that were held out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from mgbdt.censored.distribution import LocationScale
from mgbdt.censored.linear import LOG_SIGMA_RANGE, Design, Linear, fit_tobit, spread_around
from mgbdt.censored.location import Location, with_column
from mgbdt.censored.recipes import Recipe
from mgbdt.censored.scales import Scale, normal_scores
from mgbdt.convex.views import leaf_view
from mgbdt.data.folds import Fold
from mgbdt.estimators.growing import extra_trees, grow, restore_ensemble
from mgbdt.leaves.view import LeafView
from mgbdt.problems.tobit import truncated
from mgbdt.runtime import Key, parallel_map
from mgbdt.types import HostArray, State

LINEAR_SHARE = 0.3
"""The linear score's weight in the blend, until the held-out rows say otherwise."""
BLEND_PRECISION, BEND_PRECISION, SPREAD_PRECISION = 30.0, 100.0, 10.0
KNOTS = np.array([0.02, 0.25, 0.5, 0.75, 0.95])
"""The quantiles of the level at which the centre and σ may bend."""
SPREAD_PASSES = 2
PRIOR_ROWS = 100
"""The normal law counts as much as this many residuals."""
ENOUGH_HELD_OUT = 2000
"""Once the folds have held out this many closed intervals, the rest are skipped."""
FASTEST_LEARNING = 0.4
"""At best, errors fall as the number of rows to minus this power."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """The target, on its scale, is `centre + σ·ε`, where `noise` makes ε normal."""

    blend: Linear
    """The level, from the estimates of a `Location`."""
    bend: Scale
    """The centre, from the level. Trees fall short where nearly every row is censored."""
    errors: LeafView
    """Trees that predict the size of the error, relative to the usual one."""
    log_sigma: Linear
    """From the log of that size, and from the level."""
    noise: Scale

    @classmethod
    def fit(
        cls,
        inputs: HostArray,
        bounds: HostArray,
        weights: HostArray,
        estimates: HostArray,
        fold: HostArray,
        key: Key,
    ) -> tuple[Self, LocationScale]:
        """Also gives these rows' law. `estimates` come from models, numbered by `fold`, that
        never saw them."""
        n_ensembles = estimates.shape[1] - 1
        shares = (LINEAR_SHARE, *[(1 - LINEAR_SHARE) / n_ensembles] * n_ensembles)
        design = Design(estimates, BLEND_PRECISION, shares)
        blend = fit_tobit(design, None, bounds, weights)[0]
        level = blend(estimates)
        residuals, usual = bounds - level[:, None], spread_around(level, bounds, weights)
        inputs = with_column(inputs, level)
        knots = np.quantile(level, KNOTS) + 1e-3 * (KNOTS - 0.5)
        tents = _tents(level, knots)
        bending = Design(tents, BEND_PRECISION / max(level.var(), 0.1))
        # A censored row's error is guessed from its σ, so one pass would make all σ too alike.
        offset, sigma = np.zeros(len(level)), np.full(len(level), usual)
        for _ in range(SPREAD_PASSES):
            noise = truncated(*(residuals.T - offset) / sigma)
            sizes = np.sqrt(noise.mean**2 + noise.variance) * sigma / usual
            spread = np.column_stack([_log(_cross_fitted(inputs, sizes, fold, key)), tents])
            shift, log_sigma = fit_tobit(
                bending, Design(spread, SPREAD_PRECISION), residuals, weights
            )
            offset, sigma = shift(tents), _sigma(log_sigma, spread)
        # The bend keeps rows in their order.
        heights = knots + shift(np.eye(len(knots)))
        bend = Scale(knots, np.maximum.accumulate(heights - knots / 4) + knots / 4)
        scaled = (bounds.T - bend.encode(level)) / sigma
        errors = leaf_view(grow(_error_trees(30, inputs), inputs, sizes, np.ones(len(sizes)), key))
        law = LocationScale(bend.encode(level), sigma, _noise_law(scaled.T, weights))
        return cls(blend, bend, errors, log_sigma, law.noise), law

    def __call__(self, inputs: HostArray, estimates: HostArray) -> LocationScale:
        level = self.blend(estimates)
        sizes = self.errors.predict(with_column(inputs, level))
        spread = np.column_stack([_log(sizes), _tents(level, self.bend.values)])
        return LocationScale(self.bend.encode(level), _sigma(self.log_sigma, spread), self.noise)

    def narrowed(self, factor: float) -> Self:
        """With every σ multiplied by `factor`."""
        intercept, *slopes = self.log_sigma.coefficients
        return replace(self, log_sigma=Linear(np.array([intercept + np.log(factor), *slopes])))

    def state(self) -> State:
        lines = {"blend": self.blend.coefficients, "log_sigma": self.log_sigma.coefficients}
        return lines | {name: getattr(self, name).state() for name in ("bend", "errors", "noise")}

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_estimates: int) -> Self:
        bend = Scale.from_state(state["bend"])
        return cls(
            Linear.restore(state, "blend", n_estimates),
            bend,
            restore_ensemble(state["errors"], n_inputs + 1, 1),
            Linear.restore(state, "log_sigma", 1 + len(bend.values)),
            Scale.from_state(state["noise"]),
        )


def calibrate(
    recipe: Recipe, whole: Location, bounds: HostArray, folds: list[Fold], key: Key
) -> tuple[Calibration, HostArray, LocationScale]:
    """The calibration, the rows that were held out for it, and their law.

    With too few rows to hold any out, the training errors are all there is.
    """
    folds = [fold for fold in folds if not np.isnan(recipe.labels[fold[0]]).all()]
    so_far = np.cumsum([np.isfinite(bounds[check]).all(axis=1).sum() for _, check in folds])
    folds = folds[: 1 + so_far.searchsorted(ENOUGH_HELD_OUT)]

    def held_out(number: int) -> HostArray:
        train, check = folds[number]
        return recipe.for_fold(train).fit(key.child("fold", number))[0](recipe.inputs[check])

    estimates = parallel_map(held_out, range(len(folds))) or [whole(recipe.inputs)]
    rows = np.concatenate([check for _, check in folds] or [np.arange(len(bounds))])
    fold = np.repeat(np.arange(len(estimates)), [len(part) for part in estimates])
    inputs, data = recipe.inputs[rows], (bounds[rows], recipe.weights[rows])
    unseen = np.concatenate(estimates)
    calibration, law = Calibration.fit(inputs, *data, unseen, fold, key.child("errors"))
    if folds:  # Their models had fewer rows than the whole one, and so err more.
        errors = (spread_around(calibration.blend(each), *data) for each in (whole(inputs), unseen))
        share = np.mean([len(train) for train, _ in folds]) / len(bounds)
        calibration = calibration.narrowed(share ** _learning_power(*errors))
    return calibration, rows, law


def _learning_power(seen: float, unseen: float) -> float:
    """How fast errors fall with more rows, from their σ on training rows and on held-out ones.

    More rows help where the model recalls those it has, and the target has little noise. The form
    is fitted to validation splits.
    """
    recalled, explained = max(1 - seen / unseen, 0), max(1 - unseen**2, 0)
    return min(recalled**2 * explained, FASTEST_LEARNING)


def _tents(points: HostArray, knots: HostArray) -> HostArray:
    """A basis for the functions that are straight between knots."""
    return np.column_stack([np.interp(points, knots, peak) for peak in np.eye(len(knots))])


def _error_trees(n_trees: int, inputs: HostArray) -> Any:
    return extra_trees(n_trees, 20, min(1.0, 20 / inputs.shape[1]))


def _cross_fitted(inputs: HostArray, sizes: HostArray, fold: HostArray, key: Key) -> HostArray:
    """Each row's size of error, as trees on the other folds predict it."""
    fold = fold if fold.any() else 2 * np.arange(len(fold)) // len(fold)
    if not fold.any():
        return sizes
    trees = _error_trees(10, inputs).set_params(random_state=key.seed)
    return np.asarray(cross_val_predict(trees, inputs, sizes, cv=PredefinedSplit(fold)))


def _noise_law(residuals: HostArray, weights: HostArray) -> Scale:
    """The residuals' own distribution, drawn toward the normal where there are few."""
    found = normal_scores(residuals, weights)
    # An open interval says far less about the law's shape than a closed one.
    n_closed = np.where(np.isfinite(residuals).all(axis=1), 1, 0.1).sum()
    trust = n_closed / (n_closed + PRIOR_ROWS)
    return Scale(trust * found.values + (1 - trust) * found.scores, found.scores)


def _log(sizes: HostArray) -> HostArray:
    return np.asarray(np.log(np.maximum(sizes, 0.01)))


def _sigma(log_sigma: Linear, spread: HostArray) -> HostArray:
    return np.asarray(np.exp(log_sigma(spread).clip(*LOG_SIGMA_RANGE)))

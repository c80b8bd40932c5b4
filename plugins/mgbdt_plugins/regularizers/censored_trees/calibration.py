"""The distribution around a `Location`'s estimates, learned from rows that were held out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from mgbdt.censored.distribution import LocationScale
from mgbdt.censored.score_map import ScoreMap, normal_scores
from mgbdt.convex.views import leaf_view
from mgbdt.data.folds import Fold
from mgbdt.estimators.growing import extra_trees, grow, restore_ensemble
from mgbdt.leaves.view import LeafView
from mgbdt.problems.tobit import log_loss, truncated
from mgbdt.runtime import Key, parallel_map
from mgbdt.storage import checked_array
from mgbdt.training.blending import fit_blend
from mgbdt.types import HostArray, State
from mgbdt_plugins.regularizers.censored_trees.location import (
    LOG_SIGMA_RANGE,
    Location,
    fit_tobit,
    linear,
    spread_around,
    with_column,
)
from mgbdt_plugins.regularizers.censored_trees.recipes import Recipe

LINEAR_SHARE = 0.3
"""The linear score's weight in the blend, until the held-out rows say otherwise."""
BLEND_PENALTY, BEND_RIDGE, SPREAD_RIDGE = 15.0, 100.0, 10.0
KNOTS = np.array([0.02, 0.25, 0.5, 0.75, 0.95])
"""The quantiles of the blended estimate at which the centre and σ may bend."""
PRIOR_ROWS = 100
"""The noise is drawn toward a normal distribution, which counts as this many residuals."""
ENOUGH_HELD_OUT = 2000
"""Once the folds have held out this many closed intervals, the rest are skipped."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Turns a row's estimates into the distribution of its score, `centre + σ·ε`."""

    blend: HostArray
    """The coefficients that blend the estimates into one, which is called the level."""
    bend: ScoreMap
    """Maps the level to the centre, as trees underestimate where nearly every row is censored."""
    errors: LeafView
    """Trees that predict the size of a row's error, relative to the usual one."""
    log_sigma: HostArray
    """The coefficients of log σ, for the log of that size and for the level."""
    noise: ScoreMap
    """Maps ε to a standard normal variable."""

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
        """Learn from out-of-fold `estimates`. It also returns these rows' distributions."""
        blend = _blend(estimates, bounds, weights)
        level = linear(blend, estimates)
        residuals, usual = bounds - level[:, None], spread_around(level, bounds, weights)
        inputs, knots = with_column(inputs, level), np.quantile(level, KNOTS) + 1e-3 * (KNOTS - 0.5)
        tents, ridges = _tents(level, knots), (BEND_RIDGE / max(level.var(), 0.1), SPREAD_RIDGE)
        # A censored row's error is guessed from its σ, so one pass would make all σ too alike.
        offset, sigma = np.zeros(len(level)), np.full(len(level), usual)
        for _ in range(2):
            noise = truncated(*(residuals.T - offset) / sigma)
            sizes = np.sqrt(noise.mean**2 + noise.variance) * sigma / usual
            spread = _spread_features(_cross_fitted(inputs, sizes, fold, key), tents)
            shift, log_sigma = fit_tobit((tents, spread), ridges, residuals, weights)
            offset, sigma = linear(shift, tents), _sigma(log_sigma, spread)
        # The bend must rise, so that it keeps the rows in their order.
        heights = knots + (shift[0] + shift[1:])
        bend = ScoreMap(knots, np.maximum.accumulate(heights - knots / 4) + knots / 4)
        centre = bend.encode(level)
        errors = leaf_view(grow(_error_trees(30, inputs), inputs, sizes, np.ones(len(sizes)), key))
        shape = _noise_shape(((bounds.T - centre) / sigma).T, weights)
        return cls(blend, bend, errors, log_sigma, shape), LocationScale(centre, sigma, shape)

    def __call__(self, inputs: HostArray, estimates: HostArray) -> LocationScale:
        level = linear(self.blend, estimates)
        sizes = self.errors.predict(with_column(inputs, level))
        spread = _spread_features(sizes, _tents(level, self.bend.values))
        return LocationScale(self.bend.encode(level), _sigma(self.log_sigma, spread), self.noise)

    def state(self) -> State:
        maps = {name: getattr(self, name).state() for name in ("bend", "errors", "noise")}
        return vars(self) | maps

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_estimates: int) -> Self:
        bend, noise = ScoreMap.from_state(state["bend"]), ScoreMap.from_state(state["noise"])
        blend = checked_array(state["blend"], (1 + n_estimates,), np.float64)
        log_sigma = checked_array(state["log_sigma"], (2 + len(bend.values),), np.float64)
        errors = restore_ensemble(state["errors"], n_inputs + 1, 1)
        return cls(blend, bend, errors, log_sigma, noise)


def calibrate(
    recipe: Recipe, whole: Location, bounds: HostArray, folds: list[Fold], key: Key
) -> tuple[Calibration, HostArray, LocationScale]:
    """The calibration, the numbers of the rows that were held out for it, and their distributions.

    If there are too few rows to hold any out, it is fitted to the training errors.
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
    pooled = np.concatenate(estimates)
    fitted, law = Calibration.fit(inputs, *data, pooled, fold, key.child("errors"))
    if not folds:
        return fitted, rows[:0], law.take(rows[:0])
    # The whole model has more rows than a fold's, so its σ is narrowed. More rows help most where
    # the model fits its own rows closely and the noise is small. The formula is empirical.
    seen, unseen = (spread_around(linear(fitted.blend, x), *data) for x in (whole(inputs), pooled))
    power = min(max(1 - seen / unseen, 0) ** 2 * max(1 - unseen**2, 0), 0.4)
    log_sigma = fitted.log_sigma.copy()
    log_sigma[0] += power * np.log(np.mean([len(train) for train, _ in folds]) / len(bounds))
    return replace(fitted, log_sigma=log_sigma), rows, law


def _blend(estimates: HostArray, bounds: HostArray, weights: HostArray) -> HostArray:
    """The likeliest blend of the estimates. Its intercept is 0, as the bend has one."""
    n_ensembles = estimates.shape[1] - 1
    prior = np.array([LINEAR_SHARE, *[(1 - LINEAR_SHARE) / n_ensembles] * n_ensembles])
    shares = weights / weights.sum()

    def loss(blend: HostArray) -> tuple[float, HostArray]:
        level = estimates @ blend
        errors, sigma = bounds.T - level, spread_around(level, bounds, weights)
        slopes = -shares * truncated(*errors / sigma).mean / sigma
        return shares @ log_loss(errors[0], errors[1], sigma), slopes @ estimates

    # A negative weight can correct the bias that the other estimates share.
    return np.append(0, fit_blend(loss, prior, BLEND_PENALTY / weights.sum(), least=-np.inf))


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


def _noise_shape(residuals: HostArray, weights: HostArray) -> ScoreMap:
    """The residuals' own distribution, drawn toward the normal one where there are few."""
    found = normal_scores(residuals, weights)
    # An open interval says far less about the shape than a closed one.
    n_closed = np.where(np.isfinite(residuals).all(axis=1), 1, 0.1).sum()
    trust = n_closed / (n_closed + PRIOR_ROWS)
    return ScoreMap(trust * found.values + (1 - trust) * found.scores, found.scores)


def _spread_features(sizes: HostArray, tents: HostArray) -> HostArray:
    return np.column_stack([np.log(np.maximum(sizes, 0.01)), tents])


def _sigma(log_sigma: HostArray, spread: HostArray) -> HostArray:
    return np.asarray(np.exp(linear(log_sigma, spread).clip(*LOG_SIGMA_RANGE)))

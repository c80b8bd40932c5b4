"""`CensoredRegressor`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri
from sklearn.base import RegressorMixin

from mgbdt.censored.calibration import Calibration
from mgbdt.censored.location import Location
from mgbdt.censored.recipes import Recipe, published, regrown
from mgbdt.censored.rows import Rows
from mgbdt.censored.scales import Scale, ScaleName
from mgbdt.censored.scoring import concordance_index
from mgbdt.censored.support import Support
from mgbdt.convex.estimator import ConvexEstimator, ConvexSettings
from mgbdt.convex.features import Features
from mgbdt.convex.solution import Solution
from mgbdt.data.folds import Fold
from mgbdt.data.intervals import read_intervals
from mgbdt.errors import DataError
from mgbdt.estimators.settings import root_key
from mgbdt.runtime import Key, parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray, State

N_QUANTILES = 256
"""A restricted mean is the mean of this many evenly spaced quantiles."""
ROUGH_SOLVER = {"kind": "native", "tolerance": 1e-3}
"""Finer than this makes no difference to predictions."""
ENOUGH_HELD_OUT = 2000
"""Once the folds have held out this many closed intervals, the rest are skipped."""


class CensoredSettings(ConvexSettings):
    scale: ScaleName
    extrapolate: bool | None


class CensoredRegressor(RegressorMixin, ConvexEstimator):
    """Regression on targets that are right, left or interval censored.

    `ensemble` is an unfitted tree regressor; the default blends extra and boosted trees.
    `scale` is where the noise is added: `"auto"` (normal scores), `"log"` or `"identity"`.
    `extrapolate` lets quantiles pass the largest bound in training; by default they do only when
    all right-censoring is at that one cap. A cvxpy `solver` selects the slides' formulation.
    """

    saved_as = "censored"

    def __init__(
        self,
        ensemble: Any = None,
        *,
        scale: ScaleName = "auto",
        extrapolate: bool | None = None,
        solver: str | SolverSpec | dict[str, Any] = "auto",
        cv: Any = 5,
        categorical: Sequence[str | int] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.ensemble = ensemble
        self.scale = scale
        self.extrapolate = extrapolate
        self.solver = solver
        self.cv = cv
        self.categorical = categorical
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_params(self) -> CensoredSettings:
        """Raise `SpecError` for a wrong parameter, without needing data."""
        settings: CensoredSettings = CensoredSettings.given(self)
        return settings

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`y` holds lower and upper bounds, exact values, or scikit-survival's records.

        The spread is learned on the held-out rows of `cv`, which keeps each of `groups` whole.
        """
        settings, key, bounds = self.check_params(), root_key(self.random_state), read_intervals(y)
        features, inputs, weights = self._read_rows(X, bounds, sample_weight, bend=True)
        counted = (weights > 0) & np.isfinite(bounds).any(axis=1)
        if not counted.any():
            raise DataError("No row has both a finite bound and a weight above zero.")
        folds, number = self._folds(inputs, bounds, groups, counted, key), counted.cumsum() - 1
        inputs, bounds, weights = inputs[counted], bounds[counted], weights[counted]
        with thread_budget(self.n_jobs), serial_blas:
            scale = Scale.fit(settings.scale, bounds, weights)
            rows = Rows(inputs, scale.encode_bounds(bounds), weights)
            solver = settings.solver or SolverSpec.parse(ROUGH_SOLVER)
            if solver.implementation.supports("tobit"):
                recipe = regrown(rows, settings.ensemble, solver, key.child("imputing"))
            else:
                recipe = published(rows, settings.ensemble, solver)
            location, solution = recipe.fit(key.child("trees"))
            folds = [(number[train], number[check]) for train, check in folds]
            calibration = _calibrate(recipe, location, folds, key)
        support = Support.fit(bounds, settings.extrapolate)
        return self._adopt(features, scale, support, location, calibration, solution)

    def predict(self, X: Any) -> HostArray:
        """The median, in the target's units."""
        return self.predict_quantiles(X, 0.5)

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> HostArray:
        """Shape (rows, quantiles), or (rows,) for a single number."""
        levels = _vector(quantiles, "quantiles")
        if not ((levels > 0) & (levels < 1)).all():
            raise DataError(f"quantiles must lie strictly between 0 and 1, not {levels}.")
        values = self._quantiles(*self._distribution(X), levels)
        return self._support.confine(values if np.ndim(quantiles) else values[:, 0])

    def predict_survival(self, X: Any, times: ArrayLike) -> HostArray:
        """The chance that the target exceeds each of `times`: shape (rows, times), or (rows,)."""
        points, (centre, sigma) = _vector(times, "times"), self._distribution(X)
        errors = (self._scale.encode(points) - centre[:, None]) / sigma[:, None]
        chances = self._support.survival(ndtr(-self._calibration.noise.encode(errors)), points)
        return chances if np.ndim(times) else chances[:, 0]

    def predict_restricted_mean(self, X: Any, horizon: float) -> HostArray:
        """The mean of the target or `horizon`, whichever is smaller."""
        if np.ndim(horizon) or np.isnan(horizon):
            raise DataError(f"horizon must be one number, not {horizon!r}.")
        centre, sigma = self._distribution(X)
        support, total = self._support.unbounded(), np.zeros(len(centre))
        for levels in np.split((np.arange(N_QUANTILES) + 0.5) / N_QUANTILES, 16):
            values = support.confine(self._quantiles(centre, sigma, levels))
            total += np.minimum(values, horizon).sum(axis=1)
        return total / N_QUANTILES

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The concordance index."""
        return concordance_index(y, self.predict(X), sample_weight)

    def _distribution(self, X: Any) -> tuple[HostArray, HostArray]:
        inputs = self._read(X)
        with thread_budget(self.n_jobs):
            return self._calibration(inputs, self._location(inputs))

    def _quantiles(self, centre: HostArray, sigma: HostArray, levels: HostArray) -> HostArray:
        errors = self._calibration.noise.decode(ndtri(levels))
        return self._scale.decode(centre[:, None] + sigma[:, None] * errors)

    def _adopt(
        self,
        features: Features,
        scale: Scale,
        support: Support,
        location: Location,
        calibration: Calibration,
        solution: Solution | None,
    ) -> Self:
        self._adopt_features(features)
        self._scale, self._support, self.horizon_ = scale, support, support.horizon
        self._location, self._calibration, self.solution_ = location, calibration, solution
        return self

    def _state(self) -> State:
        shared, parts = super()._state(), ("scale", "support", "location", "calibration")
        own = {name: getattr(self, f"_{name}").state() for name in parts}
        return {**shared, **own, "solution": self.solution_ and self.solution_.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        features = Features.from_state(state["features"])
        location = Location.from_state(state["location"], features.width)
        return cls(**state["params"])._adopt(
            features,
            Scale.from_state(state["scale"]),
            Support.from_state(state["support"]),
            location,
            Calibration.from_state(
                state["calibration"], features.width, 1 + len(location.ensembles)
            ),
            state["solution"] and Solution.from_state(state["solution"]),
        )


def _calibrate(recipe: Recipe, whole: Location, folds: list[Fold], key: Key) -> Calibration:
    """With too few rows to hold any out, the training errors are all there is."""
    rows = recipe.rows
    folds = [fold for fold in folds if not np.isnan(recipe.labels[fold[0]]).all()]
    if not folds:
        return Calibration.fit(rows, whole(rows.inputs), key.child("errors"))
    so_far = np.cumsum([np.isfinite(rows.bounds[check]).all(axis=1).sum() for _, check in folds])
    folds = folds[: 1 + so_far.searchsorted(ENOUGH_HELD_OUT)]

    def held_out(number: int) -> HostArray:
        train, check = folds[number]
        return recipe.for_fold(train).fit(key.child("fold", number))[0](rows.inputs[check])

    estimates = np.concatenate(parallel_map(held_out, range(len(folds))))
    checked = np.concatenate([check for _, check in folds])
    return Calibration.fit(rows.take(checked), estimates, key.child("errors"))


def _vector(values: ArrayLike, name: str) -> HostArray:
    vector = np.atleast_1d(np.asarray(values, np.float64))
    if vector.ndim != 1 or np.isnan(vector).any():
        raise DataError(f"{name} must be a number or a list of numbers, without NaN.")
    return vector

"""`CensoredRegressor`."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri
from sklearn.base import RegressorMixin

from mgbdt.censored.calibration import Calibration
from mgbdt.censored.location import Location
from mgbdt.censored.recipes import Recipe, choose_recipe
from mgbdt.censored.scales import Scale, ScaleName
from mgbdt.censored.scoring import concordance_index
from mgbdt.censored.support import Support
from mgbdt.convex.solution import Solution
from mgbdt.data.folds import Fold
from mgbdt.data.intervals import read_intervals
from mgbdt.data.table_scaler import TableScaler
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.growing import EnsembleSettings
from mgbdt.estimators.scaled import ScaledEstimator
from mgbdt.estimators.settings import root_key
from mgbdt.runtime import Key, parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray, State

N_QUANTILES = 256
"""A restricted mean is the mean of this many evenly spaced quantiles."""
ENOUGH_HELD_OUT = 2000
"""Once the folds have held out this many closed intervals, the rest are skipped."""


class CensoredSettings(EnsembleSettings):
    """The checked parameters of a `CensoredRegressor`."""

    scale: ScaleName
    extrapolate: bool | None


@estimator
class CensoredRegressor(RegressorMixin, ScaledEstimator):
    """Regression on targets that are right, left or interval censored.

    Attributes
    ----------
    horizon_ : float
        The end of follow-up, or infinity if predictions are extrapolated.
    solution_ : Solution or None
        The convex correction of the extra trees, or of `ensemble`.

    Examples
    --------
    >>> import numpy as np
    >>> from mgbdt.censored import CensoredRegressor, from_survival
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> life = 1 + 10 * X[:, 0]
    >>> y = from_survival(np.minimum(life, 8), life <= 8)
    >>> CensoredRegressor(random_state=0).fit(X, y).predict([[0.2], [0.5]]).round().tolist()
    [3.0, 6.0]
    """

    ensemble: Any = None
    """An unfitted tree regressor, in place of the default blend of extra and boosted trees."""
    _: KW_ONLY
    scale: ScaleName = "auto"
    """Where the noise is added: `"auto"` (the target's normal scores), `"log"` or `"identity"`."""
    extrapolate: bool | None = None
    """Whether quantiles may pass the largest bound in training. By default they do only when all
    right-censoring is at that one cap."""
    solver: str | SolverSpec | dict[str, Any] = "auto"
    """What solves the correction. A cvxpy solver selects the slides' formulation."""

    saved_as = "censored"
    _settings_type = CensoredSettings

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`y` holds lower and upper bounds, exact values, or scikit-survival's records.

        The spread is learned on the held-out rows of `cv`, which keeps each of `groups` whole.
        """
        settings, key, bounds = self.check_params(), root_key(self.random_state), read_intervals(y)
        has_bound = np.isfinite(bounds).any(axis=1)
        rows = self._read_rows(X, bounds, has_bound, sample_weight, groups, key.child("folds"))
        bounds = bounds[rows.kept]
        with thread_budget(self.n_jobs), serial_blas:
            scale = Scale.fit(settings.scale, bounds, rows.weights)
            scores = scale.encode_bounds(bounds)
            recipe = choose_recipe(settings, rows.inputs, scores, rows.weights, key.child("labels"))
            location, solution = recipe.fit(key.child("trees"))
            calibration = _calibrate(recipe, location, rows.folds, key)
        support = Support.fit(bounds, settings.extrapolate)
        return self._adopt(rows.scaler, scale, support, location, calibration, solution)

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
        scaler: TableScaler,
        scale: Scale,
        support: Support,
        location: Location,
        calibration: Calibration,
        solution: Solution | None,
    ) -> Self:
        self._adopt_scaler(scaler)
        self._scale, self._support, self.horizon_ = scale, support, support.horizon
        self._location, self._calibration, self.solution_ = location, calibration, solution
        return self

    def _state(self) -> State:
        shared, parts = super()._state(), ("scale", "support", "location", "calibration")
        own = {name: getattr(self, f"_{name}").state() for name in parts}
        return {**shared, **own, "solution": self.solution_ and self.solution_.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        scaler = TableScaler.from_state(state["features"])
        location = Location.from_state(state["location"], scaler.width)
        return cls(**state["params"])._adopt(
            scaler,
            Scale.from_state(state["scale"]),
            Support.from_state(state["support"]),
            location,
            Calibration.from_state(state["calibration"], scaler.width, 1 + len(location.ensembles)),
            state["solution"] and Solution.from_state(state["solution"]),
        )


def _calibrate(recipe: Recipe, whole: Location, folds: list[Fold], key: Key) -> Calibration:
    """With too few rows to hold any out, the training errors are all there is."""
    folds = [fold for fold in folds if not np.isnan(recipe.labels[fold[0]]).all()]
    so_far = np.cumsum([np.isfinite(recipe.bounds[check]).all(axis=1).sum() for _, check in folds])
    folds = folds[: 1 + so_far.searchsorted(ENOUGH_HELD_OUT)]

    def held_out(number: int) -> HostArray:
        train, check = folds[number]
        return recipe.for_fold(train).fit(key.child("fold", number))[0](recipe.inputs[check])

    estimates = parallel_map(held_out, range(len(folds))) or [whole(recipe.inputs)]
    rows = np.concatenate([check for _, check in folds] or [np.arange(len(recipe.inputs))])
    fold = np.repeat(np.arange(len(estimates)), [len(part) for part in estimates])
    data = recipe.inputs[rows], recipe.bounds[rows], recipe.weights[rows]
    return Calibration.fit(*data, np.concatenate(estimates), fold, key.child("errors"))


def _vector(values: ArrayLike, name: str) -> HostArray:
    vector = np.atleast_1d(np.asarray(values, np.float64))
    if vector.ndim != 1 or np.isnan(vector).any():
        raise DataError(f"{name} must be a number or a list of numbers, without NaN.")
    return vector

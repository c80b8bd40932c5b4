"""What `CensoredRegressor` and `CompetingRisks` share: every answer from one distribution."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator

from mgbdt.censored.distribution import Curve, Distribution, cumulative_hazard
from mgbdt.censored.scales import Scale
from mgbdt.censored.support import Support
from mgbdt.data.outcomes import Outcomes
from mgbdt.data.table_scaler import TableScaler
from mgbdt.data.tables import ReadRows
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.scaled import ScaledEstimator, ScaledRows
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import LossSpec
from mgbdt.types import HostArray, State


def _takes_hazards(loss: LossSpec) -> LossSpec:
    if not loss.implementation.supports("hazards"):
        raise ValueError(f"The {loss.kind!r} loss is not for times to an event. Use 'hazard'.")
    return loss


HazardLoss = Annotated[LossSpec, AfterValidator(_takes_hazards)]


@estimator
class SurvivalEstimator(ScaledEstimator):
    """An estimator that predicts a distribution for each row.

    Attributes
    ----------
    horizon_ : float
        The end of follow-up, past which curves are NaN. It is infinite if they are extrapolated.
    unique_times_ : ndarray
        Up to 1,000 times that span training: those that five rows share, and elsewhere means of
        five or more neighbouring ones.
    """

    _: KW_ONLY
    loss: str | LossSpec | dict[str, Any] = "hazard"
    """What the hazards are trained on. `{"kind": "hazard", "drift": 0}` makes them proportional."""

    def predict(self, X: Any) -> HostArray:
        """The median. It is infinite if it isn't reached by `horizon_`."""
        return self.predict_quantiles(X, 0.5)

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> HostArray:
        """The first value at which each row's curve is at most 1 minus each of `quantiles`.

        The shape is (rows, quantiles), or (rows,) for a single number. A quantile that isn't
        reached by `horizon_` is infinite.
        """
        levels = read_vector(quantiles, "quantiles")
        if not ((levels > 0) & (levels < 1)).all():
            raise DataError(f"quantiles must lie strictly between 0 and 1, not {levels}.")
        values = self._distribution(X).quantiles(levels)
        return values if np.ndim(quantiles) else values[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.8) -> HostArray:
        """Shape (rows, 2): central bounds that hold the target, ends included, with this chance.

        They are quantiles, but a tied value at either end is left out if that comes nearer to
        `coverage`. For at least that chance, use `predict_quantiles`.
        """
        if np.ndim(coverage) or not 0 < coverage < 1:
            raise DataError(f"coverage must lie strictly between 0 and 1, not {coverage}.")
        return self._distribution(X).interval(coverage)

    def predict_survival(self, X: Any, times: ArrayLike) -> HostArray:
        """The chance that the target exceeds each of `times`, or NaN past `horizon_`.

        The shape is (rows, times), or (rows,) for a single number.
        """
        chances = self._distribution(X).survival(read_vector(times, "times"))
        return chances if np.ndim(times) else chances[:, 0]

    def predict_survival_function(self, X: Any, return_array: bool = False) -> HostArray:
        """Each row's curve as a function of time, or with `return_array`, at `unique_times_`."""
        if return_array:
            return self._distribution(X).survival(self.unique_times_)
        return self._curves(X, is_hazard=False)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> HostArray:
        """Minus the logarithm of `predict_survival_function`, in the same two forms."""
        if return_array:
            return cumulative_hazard(self.predict_survival_function(X, return_array=True))
        return self._curves(X, is_hazard=True)

    def predict_restricted_mean(self, X: Any, horizon: float) -> HostArray:
        """The mean of the target or `horizon`, whichever is smaller. It is NaN past `horizon_`."""
        if np.ndim(horizon) or np.isnan(horizon):
            raise DataError(f"horizon must be one number, not {horizon!r}.")
        return self._distribution(X).restricted_mean(horizon)

    def predict_risk(self, X: Any) -> HostArray:
        """A finite score that is higher for an earlier event. Only its order has a meaning."""
        return self._distribution(X).risk()

    def _distribution(self, X: Any) -> Distribution:
        inputs = self._read(X)
        with thread_budget(self.n_jobs), serial_blas:
            return Distribution(self._scale, self._support, self._parts(inputs))

    def _parts(self, inputs: HostArray) -> Any:
        """The parts of these rows' `Distribution`."""
        raise NotImplementedError

    def _curves(self, X: Any, is_hazard: bool) -> HostArray:
        whole = self._distribution(X)
        rows = range(len(whole.survival(self.unique_times_[:1])))
        return np.array([Curve(whole.take([row]), is_hazard) for row in rows], object)

    def _respond(self, matrix: HostArray) -> HostArray:
        return self.predict_risk(ReadRows(matrix))

    def _read_outcomes(
        self, X: Any, outcomes: Outcomes, sample_weight: Any, groups: Any, key: Key
    ) -> tuple[ScaledRows, Outcomes]:
        """The rows that say something, and their outcomes."""
        lower, upper = outcomes.bounds.T
        ranks = np.unique(np.where(lower > -np.inf, lower, upper), return_inverse=True)[1]
        summary = np.column_stack([ranks, outcomes.cause > 0]).astype(np.float64)
        rows = self._read_rows(X, summary, outcomes.is_informative, sample_weight, groups, key)
        if not outcomes.cause[rows.kept].any():
            raise DataError(
                "y has no event: every row that counts is right-censored, so there is no time to "
                "learn. An event is coded as 1 or True, and censoring as 0."
            )
        return rows, outcomes.take(rows.kept)

    def _adopt_axis(self, scaler: TableScaler, scale: Scale, support: Support) -> None:
        self._adopt_scaler(scaler)
        self._scale, self._support = scale, support
        self.horizon_, self.unique_times_ = support.horizon, support.times

    def _state(self) -> State:
        return {**super()._state(), "scale": self._scale.state(), "support": self._support.state()}

    def _restore_axis(self, state: State) -> int:
        """Returns the number of inputs."""
        scaler, scale = TableScaler.from_state(state["features"]), Scale.from_state(state["scale"])
        self._adopt_axis(scaler, scale, Support.from_state(state["support"]))
        return scaler.width


def read_vector(values: ArrayLike, name: str) -> HostArray:
    vector = np.atleast_1d(np.asarray(values, np.float64))
    if vector.ndim != 1 or np.isnan(vector).any():
        raise DataError(f"{name} must be a number or a list of numbers, without NaN.")
    return vector

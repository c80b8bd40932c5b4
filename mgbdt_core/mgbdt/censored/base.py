"""What `CensoredRegressor` and `CompetingRisks` share: their fit, and their predictions."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator

from mgbdt.censored.distribution import Curve, Distribution, cumulative_hazard
from mgbdt.censored.model import SurvivalModel
from mgbdt.data.intervals import Outcomes
from mgbdt.data.notes import Score
from mgbdt.data.summary import Section
from mgbdt.data.table_scaler import TableScaler
from mgbdt.data.tables import ReadRows
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.intervals import PredictsQuantiles
from mgbdt.estimators.scaled import ScaledEstimator, ScaledRows
from mgbdt.estimators.settings import CommonSettings, root_key
from mgbdt.estimators.summary import model_sections
from mgbdt.registry import default
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import LossSpec
from mgbdt.types import HostArray, State


def _hazard_loss(given: Any) -> LossSpec:
    usual = default("loss of hazards")
    loss = LossSpec.parse(usual if given is None else given)
    if not loss.implementation.supports("hazards"):
        raise ValueError(f"The {loss.kind!r} loss is not for times to an event. Use {usual!r}.")
    return loss


class SurvivalSettings(CommonSettings):
    """The checked parameters of `CompetingRisks`, which `CensoredRegressor` has too."""

    loss: Annotated[LossSpec | None, AfterValidator(_hazard_loss)]


@estimator
class SurvivalEstimator(ScaledEstimator, PredictsQuantiles):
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
    loss: str | LossSpec | dict[str, Any] | None = None
    """The loss that the hazards are trained on. None means `"hazard"`, and
    `{"kind": "hazard", "drift": 0}` makes the hazards proportional."""

    _settings_type: ClassVar[type[CommonSettings]] = SurvivalSettings

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn each row's distribution. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : array or data frame
        y : array
            `CompetingRisks` takes it from `from_causes`. `CensoredRegressor` takes it from
            `from_survival` or `from_cap`, or as lower and upper bounds, exact values, or
            scikit-survival's records.
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Each group, such as the rows of one subject, stays within one validation fold.
        """
        settings, key, outcomes = self.check_params(), root_key(self.random_state), Outcomes.read(y)
        lower, upper = outcomes.bounds.T
        ranks = np.unique(np.where(lower > -np.inf, lower, upper), return_inverse=True)[1]
        summary = np.column_stack([ranks, outcomes.cause > 0]).astype(np.float64)
        rows = self._read_rows(X, summary, outcomes.is_informative, sample_weight, groups, key)
        if not outcomes.cause[rows.kept].any():
            raise DataError(
                "y has no event: every row that counts is right-censored, so there is no time to "
                "learn. An event is coded as 1 or True, and censoring as 0."
            )
        with thread_budget(self.n_jobs), serial_blas:
            model, scores = self._fit_model(settings, rows, outcomes.take(rows.kept), key)
        return self._adopt(rows.scaler_noting(scores=scores), model)

    def predict(self, X: Any) -> HostArray:
        """The median. It is infinite if it isn't reached by `horizon_`."""
        return self.predict_quantiles(X, 0.5)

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
            return self._model(inputs)

    def _quantiles(self, X: Any, levels: HostArray) -> HostArray:
        return self._distribution(X).quantiles(levels)

    def _interval(self, X: Any, coverage: float) -> HostArray:
        return self._distribution(X).interval(coverage)

    def _curves(self, X: Any, is_hazard: bool) -> HostArray:
        whole = self._distribution(X)
        rows = range(len(whole.survival(self.unique_times_[:1])))
        return np.array([Curve(whole.take([row]), is_hazard) for row in rows], object)

    def _summary_sections(self) -> list[Section]:
        share, hazards = self._model.hazard_share, self._model.hazards
        sections = model_sections(hazards.model) if hazards else []
        if self._model.trees:
            mixture = f"corrected trees {1 - share:.2f}, hazards {share:.2f}"
            within = [(name, [f"Within the hazards: {x}" for x in rest]) for name, rest in sections]
            sections = [("Weights of the branches", [mixture]), *within]
        return [*super()._summary_sections(), *sections]

    def _respond(self, matrix: HostArray) -> HostArray:
        return self.predict_risk(ReadRows(matrix))

    def _fit_model(
        self, settings: Any, rows: ScaledRows, outcomes: Outcomes, key: Key
    ) -> tuple[SurvivalModel, tuple[Score, ...]]:
        """The model, and any scores on held-out rows for `summary`."""
        raise NotImplementedError

    def _adopt(self, scaler: TableScaler, model: SurvivalModel) -> Self:
        self._adopt_scaler(scaler)
        self._model = model
        self.horizon_, self.unique_times_ = model.support.horizon, model.support.times
        return self

    def _state(self) -> State:
        return super()._state() | self._model.state()

    @classmethod
    def _from_state(cls, state: State) -> Self:
        scaler = TableScaler.from_state(state["features"])
        return cls(**state["params"])._adopt(scaler, SurvivalModel.from_state(state, scaler.width))


def read_vector(values: ArrayLike, name: str) -> HostArray:
    vector = np.atleast_1d(np.asarray(values, np.float64))
    if vector.ndim != 1 or np.isnan(vector).any():
        raise DataError(f"{name} must be a number or a list of numbers, without NaN.")
    return vector

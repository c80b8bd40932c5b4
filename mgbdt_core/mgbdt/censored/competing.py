"""`CompetingRisks`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.censored.base import HazardLoss, SurvivalEstimator, read_vector
from mgbdt.censored.hazards import HazardModel
from mgbdt.censored.scales import Scale
from mgbdt.censored.scoring import incidence_brier_score, scoring_times
from mgbdt.censored.support import Support
from mgbdt.data.outcomes import Outcomes
from mgbdt.data.summary import Section
from mgbdt.data.tables import ReadRows
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.settings import CommonSettings, root_key
from mgbdt.estimators.summary import model_sections
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

MAX_CAUSES = 50


class CompetingSettings(CommonSettings):
    """The checked parameters of `CompetingRisks`."""

    loss: HazardLoss


@estimator
class CompetingRisks(SurvivalEstimator):
    """The chance, over time, of each of several events of which only the first can happen.

    Its survival curves, quantiles and risks are those of the first event of any cause.

    Attributes
    ----------
    causes_ : ndarray of int
        The causes in training, in the order that `predict_incidence` gives them.

    Examples
    --------
    >>> import numpy as np
    >>> from mgbdt.censored import CompetingRisks, from_causes
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> time = np.random.default_rng(0).exponential(size=200)
    >>> y = from_causes(time, cause=1 + (X[:, 0] > 0.5))
    >>> model = CompetingRisks(random_state=0).fit(X, y)
    >>> model.predict_incidence([[0.1], [0.9]], 2.0).argmax(axis=1).tolist()
    [0, 1]
    """

    saved_as = "competing_risks"
    _settings_type = CompetingSettings

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn each cause's hazard.

        Parameters
        ----------
        X : array or data frame
        y : array
            From `from_causes`.
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Each group, such as the rows of one subject, stays on one side of every inner split.
        """
        settings, key, outcomes = self.check_params(), root_key(self.random_state), Outcomes.read(y)
        if not outcomes.are_times:
            raise DataError("CompetingRisks takes y = mgbdt.censored.from_causes(time, cause).")
        rows, outcomes = self._read_outcomes(X, outcomes, sample_weight, groups, key)
        causes = np.unique(outcomes.cause[outcomes.cause > 0])
        if len(causes) > MAX_CAUSES:
            raise DataError(
                f"y has {len(causes):,} causes, and the limit is {MAX_CAUSES}. Is cause swapped "
                "with time?"
            )
        scale = Scale.fit("auto", outcomes.bounds, rows.weights, outcomes.entry)
        scores = scale.encode_bounds(outcomes.bounds), scale.encode(outcomes.entry)
        indicators = outcomes.cause[:, None] == causes
        with thread_budget(self.n_jobs), serial_blas:
            self._hazards = HazardModel.fit(
                rows, *scores, indicators, settings.loss, settings.backend, key.child("hazards")
            )[0]
        self._adopt_axis(rows.scaler, scale, Support.fit(outcomes, rows.weights, None))
        self.causes_ = causes
        return self

    def predict_incidence(self, X: Any, times: ArrayLike) -> HostArray:
        """The chance that each of `causes_` has come first by each time, or NaN past `horizon_`.

        The shape is (rows, causes, times), or (rows, causes) for a single number. With
        `predict_survival`, they sum to one.
        """
        points, whole = read_vector(times, "times"), self._distribution(X)
        hazards: Any = whole.parts[0][1]
        found = hazards.incidence(self._scale.encode(points)) + np.finfo(float).tiny
        # The curve knows where the target's range begins and ends.
        found *= (1 - whole.survival(points))[:, None] / found.sum(axis=1, keepdims=True)
        return np.asarray(found if np.ndim(times) else found[:, :, 0])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the integrated Brier score, from the 10th to the 80th percentile of y's times."""
        times = scoring_times(y, self.horizon_)
        incidence = self.predict_incidence(X, times)
        return -incidence_brier_score(y, incidence, times, self.causes_, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _summary_sections(self) -> list[Section]:
        return [*super()._summary_sections(), *model_sections(self._hazards.model)]

    def _parts(self, inputs: HostArray) -> Any:
        return ((1.0, self._hazards(inputs)),)

    def _respond(self, matrix: HostArray) -> HostArray:
        times = np.quantile(self.unique_times_, [0.2, 0.5, 0.8])
        return self.predict_incidence(ReadRows(matrix), times)

    def _state(self) -> State:
        return {**super()._state(), "causes": self.causes_, "hazards": self._hazards.state()}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model, n_causes = cls(**state["params"]), max(len(state["causes"]), 1)
        model.causes_ = checked_array(state["causes"], (n_causes,), np.int64)
        width = model._restore_axis(state)
        model._hazards = HazardModel.from_state(state["hazards"], width, n_causes)
        return model

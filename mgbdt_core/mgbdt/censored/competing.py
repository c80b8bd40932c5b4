"""`CompetingRisks`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.censored.base import SurvivalEstimator, SurvivalSettings, read_vector
from mgbdt.censored.model import SurvivalModel
from mgbdt.censored.scoring import incidence_brier_score, scoring_times
from mgbdt.data.intervals import Outcomes
from mgbdt.data.notes import Score
from mgbdt.data.tables import ReadRows
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.runtime import Key
from mgbdt.types import HostArray

MAX_CAUSES = 50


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

    @property
    def causes_(self) -> HostArray:
        return self._model.causes

    def predict_incidence(self, X: Any, times: ArrayLike) -> HostArray:
        """The chance that each of `causes_` has come first by each time, or NaN past `horizon_`.

        The shape is (rows, causes, times), or (rows, causes) for a single number. With
        `predict_survival`, they sum to one.
        """
        points, whole = read_vector(times, "times"), self._distribution(X)
        hazards: Any = whole.parts[0][1]
        found = hazards.incidence(whole.scale.encode(points)) + np.finfo(float).tiny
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

    def _fit_model(
        self, settings: SurvivalSettings, rows: ScaledRows, outcomes: Outcomes, key: Key
    ) -> tuple[SurvivalModel, tuple[Score, ...]]:
        if not outcomes.are_times:
            raise DataError("CompetingRisks takes y = mgbdt.censored.from_causes(time, cause).")
        if len(outcomes.causes) > MAX_CAUSES:
            raise DataError(
                f"y has {len(outcomes.causes):,} causes, and the limit is {MAX_CAUSES}. Is cause "
                "swapped with time?"
            )
        model = SurvivalModel.of(outcomes, rows.weights, "auto", None)
        return model.with_hazards(settings, rows, outcomes, key)[0], ()

    def _respond(self, matrix: HostArray) -> HostArray:
        times = np.quantile(self.unique_times_, [0.2, 0.5, 0.8])
        return self.predict_incidence(ReadRows(matrix), times)

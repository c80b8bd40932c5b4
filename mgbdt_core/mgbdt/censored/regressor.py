"""`CensoredRegressor`."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator
from sklearn.base import RegressorMixin

from mgbdt.censored.base import SurvivalEstimator, SurvivalSettings
from mgbdt.censored.distribution import Distribution
from mgbdt.censored.model import SurvivalModel
from mgbdt.censored.score_map import ScaleName
from mgbdt.censored.scoring import concordance_index
from mgbdt.convex.solving import Solution
from mgbdt.data.intervals import Outcomes
from mgbdt.data.notes import Score
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.growing import EnsembleSettings
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.training.blending import fit_blend
from mgbdt.types import HostArray

PRIOR_SHARES, SHARE_PENALTY = np.array([0.8, 0.2]), 80.0
"""The weights of the hazards and of the trees, and how strongly the mixture is drawn to them."""
NARROW_SIGMA = 0.5
"""Hazards that are constant in a few intervals can't match scores with less noise than this."""
HALF_WINDOW = 0.05
"""An exact value's likelihood is the chance of a score within this of its own."""


def _takes_intervals(regularizer: RegularizerSpec) -> RegularizerSpec:
    if not regularizer.implementation.supports("intervals"):
        usual = default("published censoring")
        raise ValueError(f"{regularizer.kind!r} takes no intervals. Use one such as {usual!r}.")
    return regularizer


class CensoredSettings(EnsembleSettings, SurvivalSettings):
    """The checked parameters of a `CensoredRegressor`."""

    scale: ScaleName
    extrapolate: bool | None
    form: Literal["auto", "published"]
    regularizer: Annotated[RegularizerSpec, AfterValidator(_takes_intervals)] | None

    @property
    def is_published(self) -> bool:
        return self.form == "published" or self.regularizer is not None

    @property
    def allows_hazards(self) -> bool:
        """Whether the user has left the corrected trees' settings at their defaults."""
        return self.ensemble is None and self.scale == "auto" and not self.is_published


@estimator
class CensoredRegressor(RegressorMixin, SurvivalEstimator):
    """Survival analysis, and regression on targets that are right, left or interval censored.

    It mixes trees that are corrected by a convex problem with an ensemble of hazards.

    Attributes
    ----------
    hazard_share_ : float
        The hazard model's weight in the mixture, from 0 to 1.
    solution_ : Solution or None
        The convex correction of the extra trees, or of `ensemble`. A file or a pickle doesn't
        keep its `delta_y`.

    Examples
    --------
    >>> import numpy as np
    >>> from mgbdt.censored import CensoredRegressor, from_survival
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> life = 1 + 10 * X[:, 0]
    >>> y = from_survival(np.minimum(life, 8), life <= 8)
    >>> model = CensoredRegressor(random_state=0).fit(X, y)
    >>> model.predict([[0.2], [0.5], [0.9]]).round().tolist()
    [3.0, 6.0, inf]
    """

    ensemble: Any = None
    """An unfitted tree regressor to correct, in place of the default trees and the hazards."""
    _: KW_ONLY
    scale: ScaleName = "auto"
    """The scale on which the target is modelled. `"auto"` maps it to normal scores, which suit any
    skew and keep ties. `"log"` and `"identity"` give a smooth distribution and no hazard model."""
    extrapolate: bool | None = None
    """Whether curves and quantiles go on past the largest bound in training. By default they do
    for capped readings and after complete follow-up. False holds later quantiles at that bound."""
    form: Literal["auto", "published"] = "auto"
    """`"published"` is the formulation of Cornélusse, Geurts and Wehenkel (2009): trees that are
    grown on the uncensored rows, a hinge loss on the others, and no hazards."""
    regularizer: str | RegularizerSpec | dict[str, Any] | None = None
    """The published form's convex problem, such as `{"kind": "censored", "norm": "l1"}`. Giving
    one implies that form."""
    solver: str | SolverSpec | dict[str, Any] = "auto"
    """What solves the correction. It changes the time that a fit takes, and not the model."""

    saved_as = "censored"
    _settings_type = CensoredSettings

    @property
    def hazard_share_(self) -> float:
        return self._model.hazard_share

    @property
    def solution_(self) -> Solution | None:
        return self._model.trees.solution if self._model.trees else None

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The concordance index of `predict_risk`."""
        return concordance_index(y, -self.predict_risk(X), sample_weight)

    def _fit_model(
        self, settings: CensoredSettings, rows: ScaledRows, outcomes: Outcomes, key: Key
    ) -> tuple[SurvivalModel, tuple[Score, ...]]:
        if outcomes.cause.max() > 1:
            raise DataError("y has causes other than 0 and 1. Use mgbdt.CompetingRisks.")
        if outcomes.has_entry and not settings.allows_hazards:
            raise SpecError(
                "Only the hazards learn from delayed entry, so leave ensemble, scale, form and "
                "regularizer at their defaults."
            )
        model = SurvivalModel.of(outcomes, rows.weights, settings.scale, settings.extrapolate)
        if outcomes.has_entry:
            return model.with_hazards(settings, rows, outcomes, key)[0], ()
        model, checked, law = model.with_trees(settings, rows, outcomes, key)
        bounds, weights = outcomes.bounds[checked], rows.weights[checked]
        parts: tuple[Any, ...] = ((1.0, law),)
        is_noisy = len(checked) and np.median(law.sigma) > NARROW_SIGMA
        if is_noisy and settings.allows_hazards and not outcomes.is_capped:
            model, hazards = model.with_hazards(settings, rows, outcomes, key)
            parts = _mix((hazards.take(checked), law), model.scale.encode_bounds(bounds), weights)
            model = replace(model, hazard_share=parts[0][0])
        unseen = Distribution(model.scale, model.support, parts)
        return model, _concordance(unseen, bounds, weights)


def _mix(parts: tuple[Any, ...], bounds: HostArray, weights: HostArray) -> tuple[Any, ...]:
    """Each model's distributions for held-out rows, after its weight in the likeliest mixture."""
    windows = bounds + (np.diff(bounds) < HALF_WINDOW) * [-HALF_WINDOW, HALF_WINDOW]
    chances = np.hstack([1e-12 - np.diff(part.survival(windows)) for part in parts])
    counted = weights / weights.sum()

    def loss(shares: HostArray) -> tuple[float, HostArray]:
        mixed = chances @ shares
        return -counted @ np.log(mixed), -(counted / mixed) @ chances

    shares = fit_blend(loss, PRIOR_SHARES, SHARE_PENALTY / weights.sum(), sum_to_one=True)
    return tuple(zip(shares.tolist(), parts, strict=True))


def _concordance(unseen: Distribution, bounds: HostArray, weights: HostArray) -> tuple[Score, ...]:
    """The held-out concordance, unless no two of those rows have a known order."""
    if not len(bounds):
        return ()
    try:
        value = concordance_index(bounds, -unseen.risk(), weights)
    except DataError:
        return ()
    return (Score(name="concordance", value=value, constant=0.5, n_rows=len(bounds)),)

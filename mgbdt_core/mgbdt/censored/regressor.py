"""`CensoredRegressor`."""

from dataclasses import KW_ONLY
from typing import Any, Literal, Self

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import RegressorMixin

from mgbdt.censored.base import HazardLoss, SurvivalEstimator
from mgbdt.censored.calibration import Calibration, calibrate
from mgbdt.censored.distribution import Distribution, LocationScale
from mgbdt.censored.hazards import HazardModel, Hazards
from mgbdt.censored.location import Location
from mgbdt.censored.recipes import NOISY, RecipeSettings, choose_recipe
from mgbdt.censored.scales import Scale, ScaleName
from mgbdt.censored.scoring import concordance_index
from mgbdt.censored.support import Support, is_capped
from mgbdt.convex.solution import Solution
from mgbdt.data.notes import Score
from mgbdt.data.outcomes import Outcomes
from mgbdt.data.summary import Section
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.estimators.settings import root_key
from mgbdt.estimators.summary import model_sections
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray, State

PRIOR_SHARE, PRIOR_ROWS = 0.8, 50
"""The hazards' share of the mixture, until more held-out rows than this say otherwise."""
HALF_WINDOW = 0.05
"""An exact value's likelihood is the chance of a score within this of its own."""
Parts = tuple[Location | None, Calibration | None, Solution | None, HazardModel | None, float]
"""The convex model, the hazards, and the latter's share. Either model may be left out."""


class CensoredSettings(RecipeSettings):
    """The checked parameters of a `CensoredRegressor`."""

    scale: ScaleName
    extrapolate: bool | None
    loss: HazardLoss

    @property
    def allows_hazards(self) -> bool:
        """Whether the user has left the convex model to its defaults."""
        return self.ensemble is None and self.scale == "auto" and not self.follows_slides


@estimator
class CensoredRegressor(RegressorMixin, SurvivalEstimator):
    """Survival analysis, and regression on targets that are right, left or interval censored.

    It mixes trees that are corrected by a convex problem with an ensemble of hazards.

    Attributes
    ----------
    hazard_share_ : float
        The hazards' weight in the mixture, from 0 to 1.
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
    """Where the noise is added: `"auto"` (the target's normal scores, which follow ties and
    plateaus), or `"log"` or `"identity"`, which give a smooth law and no hazards."""
    extrapolate: bool | None = None
    """Whether curves and quantiles go on past the largest bound in training. By default they do
    for capped readings and after complete follow-up. False holds later quantiles at that bound."""
    form: Literal["auto", "published"] = "auto"
    """`"published"` is the slides' formulation: trees that are grown on the uncensored rows, a
    hinge loss on the others, and no hazards."""
    regularizer: str | RegularizerSpec | dict[str, Any] | None = None
    """The published form's convex problem, such as `{"kind": "censored", "norm": "l1"}`. Giving
    one implies that form."""
    solver: str | SolverSpec | dict[str, Any] = "auto"
    """What solves the correction. It changes the time that a fit takes, and not the model."""

    saved_as = "censored"
    _settings_type = CensoredSettings

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn each row's distribution.

        Parameters
        ----------
        X : array or data frame
        y : array
            From `from_survival` or `from_cap`; or lower and upper bounds, exact values, or
            scikit-survival's records.
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Each group, such as the rows of one subject, stays on one side of every inner split.
        """
        settings, key = self.check_params(), root_key(self.random_state)
        rows, outcomes = self._read_outcomes(X, Outcomes.read(y), sample_weight, groups, key)
        if outcomes.cause.max() > 1:
            raise DataError("y has causes other than 0 and 1. Use mgbdt.CompetingRisks.")
        if outcomes.has_entry and not settings.allows_hazards:
            raise SpecError(
                "Only the hazards learn from delayed entry, so leave ensemble, scale, form and "
                "regularizer at their defaults."
            )
        with thread_budget(self.n_jobs), serial_blas:
            scale = Scale.fit(settings.scale, outcomes.bounds, rows.weights, outcomes.entry)
            support = Support.fit(outcomes, rows.weights, settings.extrapolate)
            parts, checked, laws = _fit_parts(settings, rows, outcomes, scale, key)
            unseen = Distribution(scale, support, laws)
            scores = _concordance(unseen, outcomes.bounds[checked], rows.weights[checked])
        self._adopt_axis(rows.scaler_noting(scores=scores), scale, support)
        return self._adopt(*parts)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The concordance index of `predict_risk`."""
        return concordance_index(y, -self.predict_risk(X), sample_weight)

    def _summary_sections(self) -> list[Section]:
        share = self.hazard_share_
        mixture = f"corrected trees {1 - share:.2f}, hazards {share:.2f}"
        hazards = model_sections(self._hazards.model) if self._hazards else []
        return [
            *super()._summary_sections(),
            ("Weights of the branches", [mixture]),
            *(
                (heading, [f"Within the hazards: {line}" for line in lines])
                for heading, lines in hazards
            ),
        ]

    def _parts(self, inputs: HostArray) -> Any:
        parts: list[Any] = [(self.hazard_share_, self._hazards(inputs))] if self._hazards else []
        if self._location and self._calibration:
            law = self._calibration(inputs, self._location(inputs))
            parts.append((1 - self.hazard_share_, law))
        return tuple(parts)

    def _adopt(
        self,
        location: Location | None,
        calibration: Calibration | None,
        solution: Solution | None,
        hazards: HazardModel | None,
        share: float,
    ) -> Self:
        self._location, self._calibration, self.solution_ = location, calibration, solution
        self._hazards, self.hazard_share_ = hazards, share
        return self

    def _state(self) -> State:
        state = super()._state() | {"hazard_share": self.hazard_share_}
        parts = self._location, self._calibration, self.solution_, self._hazards
        names = "location", "calibration", "solution", "hazards"
        return state | {
            name: part and part.state() for name, part in zip(names, parts, strict=True)
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model, share = cls(**state["params"]), float(state["hazard_share"])
        width, location, calibration, hazards = model._restore_axis(state), None, None, None
        if not 0 <= share <= 1:
            raise ValueError("the hazards' share is not between 0 and 1")
        if share < 1:
            location = Location.from_state(state["location"], width)
            n_estimates = 1 + len(location.ensembles)
            calibration = Calibration.from_state(state["calibration"], width, n_estimates)
        if share > 0:
            hazards = HazardModel.from_state(state["hazards"], width, 1)
        solution = state["solution"] and Solution.from_state(state["solution"])
        return model._adopt(location, calibration, solution, hazards, share)


def _fit_parts(
    settings: CensoredSettings, rows: ScaledRows, outcomes: Outcomes, scale: Scale, key: Key
) -> tuple[Parts, HostArray, tuple[tuple[float, LocationScale | Hazards], ...]]:
    """The parts, the rows that the convex model held out, and each model's share and law there."""
    scores, is_exact = scale.encode_bounds(outcomes.bounds), np.equal(*outcomes.bounds.T)

    def fit_hazards() -> tuple[HazardModel, Hazards]:
        targets = scores, scale.encode(outcomes.entry), outcomes.cause[:, None]
        return HazardModel.fit(
            rows, *targets, settings.loss, settings.backend, key.child("hazards")
        )

    if outcomes.has_entry:
        return (None, None, None, fit_hazards()[0], 1.0), np.arange(0), ()
    recipe = choose_recipe(settings, rows, scores, is_exact, key.child("labels"))
    location, solution = recipe.fit(key.child("trees"))
    calibration, checked, law = calibrate(recipe, location, scores, rows.folds, key)
    # Constant hazards in a few intervals can't match a law that is narrow.
    is_noisy = bool(rows.folds) and np.median(law.sigma) ** 2 > NOISY
    if not (is_noisy and settings.allows_hazards) or is_capped(outcomes):
        is_unseen = any(not np.isnan(recipe.labels[train]).all() for train, _ in rows.folds)
        checked = checked if is_unseen else checked[:0]
        return (location, calibration, solution, None, 0.0), checked, ((1.0, law),)
    hazards, unseen = fit_hazards()
    share = _share(law, unseen.take(checked), scores[checked], rows.weights[checked])
    laws = (share, unseen.take(checked)), (1 - share, law)
    return (location, calibration, solution, hazards, share), checked, laws


def _concordance(unseen: Distribution, bounds: HostArray, weights: HostArray) -> tuple[Score, ...]:
    """Nothing, unless some two of the held-out rows are known to come in one order."""
    if not len(bounds):
        return ()
    try:
        value = concordance_index(bounds, -unseen.risk(), weights)
    except DataError:
        return ()
    return (Score(name="concordance", value=value, constant=0.5, n_rows=len(bounds)),)


def _share(law: LocationScale, hazards: Hazards, bounds: HostArray, weights: HostArray) -> float:
    """The likeliest share for the hazards, given both parts' predictions for held-out rows."""
    is_narrow = np.diff(bounds) < HALF_WINDOW
    windows = bounds + is_narrow * [-HALF_WINDOW, HALF_WINDOW]
    first, second = (-np.diff(part.survival(windows))[:, 0] + 1e-12 for part in (law, hazards))

    def cost(share: float) -> float:
        prior = PRIOR_SHARE * np.log(share) + (1 - PRIOR_SHARE) * np.log1p(-share)
        return float(-weights @ np.log(first + share * (second - first)) - PRIOR_ROWS * prior)

    return float(minimize_scalar(cost, bounds=(0, 1), options={"xatol": 1e-3}).x)

"""`SurvivalModel`: what `CensoredRegressor` and `CompetingRisks` learn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mgbdt.censored.calibration import Calibration
from mgbdt.censored.distribution import Distribution
from mgbdt.censored.hazards import HazardModel, Hazards
from mgbdt.censored.location import Location
from mgbdt.censored.score_map import ScaleName, ScoreMap
from mgbdt.censored.support import Support
from mgbdt.convex.solving import Solution
from mgbdt.data.intervals import Outcomes
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.runtime import Key
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State


@dataclass(frozen=True, eq=False)
class SurvivalModel:
    """A mixture of hazards and of corrected trees, either of which may be left out."""

    scale: ScoreMap
    support: Support
    causes: HostArray
    hazard_share: float = 0.0
    hazards: HazardModel | None = None
    location: Location | None = None
    calibration: Calibration | None = None
    solution: Solution | None = None

    @classmethod
    def of(
        cls, outcomes: Outcomes, weights: HostArray, scale: ScaleName, extrapolate: bool | None
    ) -> Self:
        """A model that knows only the target's scale and range so far."""
        support = Support.fit(outcomes, weights, extrapolate)
        return cls(ScoreMap.fit(scale, outcomes, weights), support, outcomes.causes)

    def with_hazards(
        self, settings: Any, rows: ScaledRows, outcomes: Outcomes, key: Key
    ) -> tuple[Self, Hazards]:
        """Fit the hazards, with a share of 1. It also returns each row's out-of-fold hazards."""
        scores = self.scale.encode_bounds(outcomes.bounds), self.scale.encode(outcomes.entry)
        indicators = outcomes.cause[:, None] == self.causes
        hazards, unseen = HazardModel.fit(
            rows, *scores, indicators, settings.loss, settings.backend, key.child("hazards")
        )
        return replace(self, hazard_share=1.0, hazards=hazards), unseen

    def __call__(self, inputs: HostArray) -> Distribution:
        parts: list[Any] = [(self.hazard_share, self.hazards(inputs))] if self.hazards else []
        if self.location and self.calibration:
            parts.append((1 - self.hazard_share, self.calibration(inputs, self.location(inputs))))
        return Distribution(self.scale, self.support, tuple(parts))

    def state(self) -> State:
        parts = vars(self).items()
        return {name: part.state() if hasattr(part, "state") else part for name, part in parts}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        causes = checked_array(state["causes"], (max(len(state["causes"]), 1),), np.int64)
        share, location, calibration = float(state["hazard_share"]), None, None
        if not 0 <= share <= 1:
            raise ValueError("the hazards' share is not between 0 and 1")
        if share < 1:
            location = Location.from_state(state["location"], n_inputs)
            n_estimates = 1 + len(location.ensembles)
            calibration = Calibration.from_state(state["calibration"], n_inputs, n_estimates)
        hazards = HazardModel.from_state(state["hazards"], n_inputs, len(causes)) if share else None
        solution = state["solution"] and Solution.from_state(state["solution"])
        axis = ScoreMap.from_state(state["scale"]), Support.from_state(state["support"])
        return cls(*axis, causes, share, hazards, location, calibration, solution)

"""`SurvivalModel`: what `CensoredRegressor` and `CompetingRisks` learn."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from mgbdt.censored.distribution import Distribution, LocationScale
from mgbdt.censored.hazards import HazardModel, Hazards
from mgbdt.censored.score_map import ScaleName, ScoreMap
from mgbdt.censored.support import Support
from mgbdt.convex.solving import Solution
from mgbdt.data.intervals import Outcomes
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import RegularizerSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State


class CorrectedTrees(Protocol):
    """What the `learner` of the regularizer for censored rows fits, or restores."""

    solution: Solution | None

    def __call__(self, inputs: HostArray) -> LocationScale: ...

    def state(self) -> State: ...


@dataclass(frozen=True, eq=False)
class SurvivalModel:
    """A mixture of hazards and of corrected trees, either of which may be left out."""

    scale: ScoreMap
    support: Support
    causes: HostArray
    hazard_share: float = 0.0
    hazards: HazardModel | None = None
    trees: CorrectedTrees | None = None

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

    def with_trees(
        self, settings: Any, rows: ScaledRows, outcomes: Outcomes, key: Key
    ) -> tuple[Self, HostArray, LocationScale]:
        """Fit the trees. It also returns the rows that they held out, and their distributions."""
        spec = RegularizerSpec.parse(default("censored rows"))
        targets = self.scale.encode_bounds(outcomes.bounds), np.equal(*outcomes.bounds.T)
        learner = spec.implementation.learner
        trees, checked, unseen = learner.fit(spec, settings, rows, *targets, key)
        return replace(self, trees=trees), checked, unseen

    def __call__(self, inputs: HostArray) -> Distribution:
        shares = (self.hazard_share, self.hazards), (1 - self.hazard_share, self.trees)
        parts = tuple((share, part(inputs)) for share, part in shares if part)
        return Distribution(self.scale, self.support, parts)

    def state(self) -> State:
        state: State = {"scale": self.scale.state(), "support": self.support.state()}
        state |= {"hazards": self.hazards and self.hazards.state()}
        state |= {"causes": self.causes, "hazard_share": self.hazard_share}
        return state | (self.trees.state() if self.trees else {})

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        causes = checked_array(state["causes"], (max(len(state["causes"]), 1),), np.int64)
        if not 0 <= (share := float(state["hazard_share"])) <= 1:
            raise ValueError("the hazards' share is not between 0 and 1")
        learner = RegularizerSpec.parse(default("censored rows")).implementation.learner
        trees = learner.from_state(state, n_inputs) if share < 1 else None
        hazards = HazardModel.from_state(state["hazards"], n_inputs, len(causes)) if share else None
        axis = ScoreMap.from_state(state["scale"]), Support.from_state(state["support"])
        return cls(*axis, causes, share, hazards, trees)

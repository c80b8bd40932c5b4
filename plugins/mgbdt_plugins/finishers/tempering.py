"""Shrink the scores toward a constant where too few rows support them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mgbdt.interfaces import Finisher, Graph, TrainedModel, Value
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State


class TemperingSpec(FinisherSpec):
    """Shrinks the scores toward the best constant, as far as their held-out gain may be luck."""

    kind: Literal["tempering"] = "tempering"
    least: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of the scores that is kept even if they show no gain."""


class Tempering(Finisher[TemperingSpec]):
    """Each member stopped at the epoch that suited its fold, which gains a little even on noise."""

    spec_type = TemperingSpec
    traits = frozenset({"monotone", "interactions", "shards"})
    scale = 1.0
    shift: HostArray | None = None

    def fit(self, model: TrainedModel, key: Key) -> None:
        is_class, n_rows = self.loss.outputs == "probabilities", model.n_rows
        constant, held = model.baseline, model.held_out
        if held and model.is_cross_validated:
            objective, n_rows = held.objective, len(held.scores)
            before, after = objective.mean(constant + 0 * held.scores), objective.mean(held.scores)
            # A numeric loss becomes a log-likelihood when divided by its size.
            size = 2 * abs(after - objective.wild_part(self.n_scores)) + 1e-12
            gain = n_rows * (before - after) / (1 if self.loss.is_likelihood else size)
            luck = 4 + (270 if is_class else 120) / n_rows
            ratio = max(gain, 0) / luck
            odds = min(ratio, ratio**3)  # A gain that luck could give counts for very little.
        elif is_class and model.spec.holds_out:
            odds = (n_rows / 40) ** 4  # One small fold can't tell luck from a pattern.
        else:
            return
        trust = max(odds / (1 + odds), self.spec.least)
        if trust > 0.999:
            return
        if is_class:
            # On few rows the classes' shares are luck too, and mustn't outvote what was learned.
            constant = constant / np.float32(1 + (50 / n_rows) ** 4)
        self.scale, self.shift = trust, np.float32(1 - trust) * constant

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        return scores if self.shift is None else scores * np.float32(self.scale) + self.shift

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        return scores if self.shift is None else scores * self.scale + self.shift

    def slope(self) -> float:
        return self.scale

    def describe(self) -> list[str]:
        said = f"The scores were scaled by {self.scale:.2f}, as their held-out gain may be luck."
        return [said] if self.scale < 0.98 else []

    def state(self) -> State:
        return {"scale": self.scale, "shift": self.shift}

    def restore(self, state: State) -> None:
        self.scale, shift = float(state["scale"]), state["shift"]
        self.shift = None if shift is None else checked_array(shift, (self.n_scores,))
        if not 0 < self.scale <= 1 or (shift is None and self.scale != 1):
            raise ValueError("the scores' scale is not between 0 and 1, or has no shift")

"""The task of a regressor."""

from typing import Literal

import numpy as np

from mgbdt.data.scaling import Measure, Profile, Scaling
from mgbdt.errors import DataError
from mgbdt.interfaces.task import NumericTask
from mgbdt.specs import TaskSpec
from mgbdt.types import HostArray, State


class NumbersSpec(TaskSpec):
    """One or many numeric targets."""

    kind: Literal["numbers"] = "numbers"
    keep_sign: bool = True
    """If a target is never negative in training, or never positive, nor are its predictions."""


class Numbers(NumericTask[NumbersSpec]):
    """Standardises each target, in the way that the loss asks for."""

    spec_type = NumbersSpec
    default_loss, loss_trait = "squared", "numbers"

    def learn_profiles(self, profiles: list[Profile], is_flat: bool) -> None:
        self._check_least(min(column.low for column in profiles))
        by: Measure = "medians" if self._loss_is("robust") else "moments"
        self.scaling = Scaling.of(profiles, "size" if self._loss_is("non_negative") else by)
        keeps = self.spec.keep_sign
        lower = [0 if keeps and column.low >= 0 else -np.inf for column in profiles]
        upper = [0 if keeps and column.low < 0 >= column.high else np.inf for column in profiles]
        self.is_flat, self.limits = is_flat, np.array([lower, upper], np.float64)

    def encode(self, target: HostArray) -> HostArray:
        self._check_least(float(target.min(initial=np.inf)))
        return super().encode(target)

    def state(self) -> State:
        return {**self.scaling.state(), "is_flat": self.is_flat, "limits": self.limits.tolist()}

    def restore(self, state: State) -> None:
        self.scaling, limits = Scaling.from_state(state), np.array(state["limits"], np.float64)
        if limits.shape != (2, self.width) or not (limits[0] <= limits[1]).all():
            raise ValueError("the limits don't match the target")
        self.is_flat, self.limits = bool(state["is_flat"]), limits

    def _loss_is(self, trait: str) -> bool:
        return self.loss is not None and self.loss.implementation.supports(trait)

    def _check_least(self, least: float) -> None:
        """Refuse a target that the loss is not defined for."""
        if self.loss and least <= 0 and self._loss_is("positive"):
            raise DataError(f"The {self.loss.kind!r} loss needs y > 0, but y holds {least:g}.")
        if self.loss and least < 0 and self._loss_is("non_negative"):
            raise DataError(f"The {self.loss.kind!r} loss needs y ≥ 0, but y holds {least:g}.")

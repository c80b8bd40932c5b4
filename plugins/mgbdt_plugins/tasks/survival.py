"""The task of the hazards inside `CensoredRegressor` and `CompetingRisks`."""

from typing import Any, Literal

import numpy as np

from mgbdt.data.hazards import N_INTERVALS, count_causes, time_spent
from mgbdt.errors import DataError
from mgbdt.interfaces import Task
from mgbdt.specs import TaskSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

INSTANT = 1e-4
"""The length of the window around an event that is tied with no other."""


class SurvivalSpec(TaskSpec):
    """Censored times to an event, as the survival estimators prepare them."""

    kind: Literal["survival"] = "survival"


class Survival(Task[SurvivalSpec]):
    """Cuts time into intervals, and encodes rows as `mgbdt.data.hazards` lays them out.

    A row's target is its time of entry, the two bounds of its event's time, and an indicator for
    each cause. Time is measured as the cumulative hazard of the average row.
    """

    spec_type = SurvivalSpec
    default_loss, loss_trait = "hazard", "hazards"
    starts: HostArray
    n_causes: int

    def read(self, y: Any) -> HostArray:
        target = np.array(y, np.float64)
        if target.ndim != 2 or target.shape[1] < 4:
            raise DataError("The 'survival' task is for CensoredRegressor and CompetingRisks.")
        lower, upper, has_event = target[:, 1], target[:, 2], target[:, 3:].any(axis=1)
        target[:, 2] = np.where(has_event, np.maximum(upper, lower + INSTANT), lower)
        return target

    def learn(self, target: HostArray, weights: HostArray | None) -> None:
        # Each interval holds an equal share of the average row's chance of an event.
        shares = np.expm1(-target[:, 2].max()) * np.arange(N_INTERVALS) / N_INTERVALS
        self.starts, self.n_causes = -np.log1p(shares), target.shape[1] - 3

    @property
    def width(self) -> int:
        return 2 * N_INTERVALS + self.n_causes

    def encode(self, target: HostArray) -> HostArray:
        unwatched, before, within = (time_spent(times, self.starts) for times in target.T[:3])
        watched = np.maximum(before - unwatched, 0)
        return np.hstack([watched, within - before, target[:, 3:]]).astype(np.float32)

    def decode(self, predictions: HostArray) -> HostArray:
        """The hazards, of shape (rows, causes, intervals)."""
        return predictions.reshape(len(predictions), count_causes(self.width), N_INTERVALS)

    def state(self) -> State:
        return {"starts": self.starts, "n_causes": self.n_causes}

    def restore(self, state: State) -> None:
        self.starts = checked_array(state["starts"], (N_INTERVALS,), np.float64)
        self.n_causes = int(state["n_causes"])
        if self.starts[0] or (np.diff(self.starts) <= 0).any():
            raise ValueError("the hazards' intervals don't rise from 0")

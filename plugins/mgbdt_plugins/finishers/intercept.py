"""Add the constant that makes a model's predicted totals equal its training targets'."""

from typing import Literal

import numpy as np

from mgbdt.interfaces import Finisher, Graph, TrainedModel, Value
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

_REACH, _HALVINGS = 16.0, 26


class InterceptSpec(FinisherSpec):
    """Makes a regressor's predictions add up to its training targets, if it predicts a mean."""

    kind: Literal["intercept"] = "intercept"


class Intercept(Finisher[InterceptSpec]):
    """Finds the constant by bisection, as the link and the target's limits come after it."""

    spec_type = InterceptSpec
    traits = frozenset({"monotone", "interactions", "shards", "totals"})
    shift: HostArray | None = None

    def fit(self, model: TrainedModel, key: Key) -> None:
        task, loss, width = self.task, self.loss, self.n_scores
        if not (isinstance(task, NumericTask) and loss.outputs == "mean" and task.width == width):
            return
        training = model.training()
        objective, rows, scores = training.objective, training.objective.rows, training.scores
        scores = scores if objective.offset is None else scores + objective.offset
        wanted, shift = rows.mean(objective.targets), np.zeros(width, np.float32)
        limits = task.encoded_limits
        for halving in range(1, _HALVINGS):
            total = rows.mean(loss.link(scores + shift, width).clip(*limits))
            shift += (np.sign(wanted - total) * _REACH / 2**halving).astype(np.float32)
        self.shift = shift

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        return scores if self.shift is None else scores + self.shift

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        return scores if self.shift is None else scores + self.shift

    def slope(self) -> float:
        return 1.0

    def state(self) -> State:
        return {"shift": self.shift}

    def restore(self, state: State) -> None:
        shift = state["shift"]
        self.shift = None if shift is None else checked_array(shift, (self.n_scores,))

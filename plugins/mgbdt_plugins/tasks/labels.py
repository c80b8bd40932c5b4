"""The task of a classifier whose rows have any number of labels."""

from typing import Any, Literal

import numpy as np

from mgbdt.data.targets import read_flags
from mgbdt.errors import DataError
from mgbdt.interfaces import Graph, Task, Value
from mgbdt.specs import TaskSpec
from mgbdt.types import HostArray, State


class LabelsSpec(TaskSpec):
    """A multi-label target: a column of 0 and 1 for each label."""

    kind: Literal["labels"] = "labels"


class Labels(Task[LabelsSpec]):
    """Its `labels` are the positions of the target's columns."""

    spec_type = LabelsSpec
    default_loss, loss_trait = "binary_cross_entropy", "labels"
    labels: HostArray

    @classmethod
    def accepts(cls, y: Any) -> bool:
        shape = getattr(y, "shape", None) or np.asarray(y, object).shape
        return len(shape) == 2 and shape[1] > 1

    def read(self, y: Any) -> HostArray:
        flags = read_flags(y)
        return flags.reshape(len(flags), -1)

    def learn(self, target: HostArray, weights: HostArray | None) -> None:
        self.restore({"n_labels": target.shape[1]})

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, target: HostArray) -> HostArray:
        if target.shape[1:] != (self.width,):
            raise DataError(f"y has shape {target.shape}, but {self.width} labels in training.")
        return np.ascontiguousarray(target)

    def decode(self, predictions: HostArray) -> HostArray:
        return (predictions > 0.5).astype(np.int64)

    def export_decode(self, graph: Graph, predictions: Value) -> Value:
        return (predictions > 0.5).astype(np.int64)

    def state(self) -> State:
        return {"n_labels": self.width}

    def restore(self, state: State) -> None:
        count = int(state["n_labels"])
        # scikit-learn's scorers take two integers for a binary target's classes, and drop a column.
        self.labels = np.arange(count).astype(object if count == 2 else np.intp)

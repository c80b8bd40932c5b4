"""The task of a classifier whose rows have one class each."""

from typing import Literal

import numpy as np

from mgbdt.data.targets import LABEL_KINDS, encode_labels
from mgbdt.interfaces import Graph, Task, Value
from mgbdt.specs import TaskSpec
from mgbdt.types import HostArray, State


class ClassesSpec(TaskSpec):
    """One class for each row."""

    kind: Literal["classes"] = "classes"


class Classes(Task[ClassesSpec]):
    """Encodes labels as one-hot rows."""

    spec_type = ClassesSpec
    traits = frozenset({"categorical"})
    default_loss, loss_trait = "cross_entropy", "classes"
    labels: HostArray

    def learn(self, target: HostArray, weights: HostArray | None) -> None:
        self.labels = np.unique(target)

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, target: HostArray) -> HostArray:
        return encode_labels(target, self.labels)

    def decode(self, predictions: HostArray) -> HostArray:
        return np.asarray(self.labels[np.argmax(predictions, axis=1)])

    def export_decode(self, graph: Graph, predictions: Value) -> Value:
        labels = self.labels.astype(object) if self.labels.dtype.kind == "U" else self.labels
        best = graph.op("ArgMax", predictions, dtype=np.int64, axis=1, keepdims=0)
        return graph.look_up(labels, best)

    def state(self) -> State:
        dtype = self.labels.dtype
        return {"labels": self.labels.tolist(), "dtype": "U" if dtype.kind == "U" else dtype.name}

    def restore(self, state: State) -> None:
        dtype = np.dtype(state["dtype"])
        if dtype.kind not in LABEL_KINDS or dtype.itemsize > 8:
            raise ValueError(f"labels can't have the type {dtype}")
        self.labels = np.array(state["labels"], dtype).reshape(len(state["labels"]))

"""`LabelSets`: a target in which each row has any number of labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mgbdt.data.tables import OneHot
from mgbdt.data.tables.sources import is_sparse
from mgbdt.data.targets import Numbers, TargetSchema
from mgbdt.errors import DataError
from mgbdt.types import HostArray, State


def is_multilabel(y: Any) -> bool:
    """Whether `y` has several columns."""
    shape = getattr(y, "shape", None) or np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


@dataclass(frozen=True)
class LabelSets(TargetSchema):
    """A column of 0 and 1 for each label."""

    task = "labels"
    n_labels: int

    @staticmethod
    def read(y: Any, matrix: HostArray) -> HostArray:
        advice = "A y with several columns holds 0 or 1 for each label"
        try:
            flags = Numbers.read(y.toarray() if is_sparse(y) else y, matrix)
        except DataError:
            raise
        except (ValueError, TypeError) as error:
            raise DataError(f"{advice}: {error}") from None
        if len(others := flags[(flags != 0) & (flags != 1)]):
            raise DataError(f"{advice}, not {others[0]:g}. Fit a classifier to each column.")
        return flags.astype(np.float32)

    @classmethod
    def learn(cls, target: HostArray, *_: Any) -> Self:
        return cls(target.shape[1])

    @property
    def labels(self) -> HostArray:
        """The columns' positions."""
        # scikit-learn's scorers take two integers for a binary target's classes, and drop a column.
        return np.arange(self.n_labels).astype(object if self.n_labels == 2 else np.intp)

    @property
    def width(self) -> int:
        return self.n_labels

    def encode(self, target: HostArray) -> HostArray:
        if target.shape[1:] != (self.width,):
            raise DataError(f"y has shape {target.shape}, but {self.width} labels in training.")
        return np.ascontiguousarray(target)

    def decode(self, chances: HostArray) -> HostArray:
        return (chances > 0.5).astype(np.int64)

    def state(self) -> State:
        return {"n_labels": self.n_labels}

    @classmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self:
        return cls(int(state["n_labels"]))

"""How each kind of target becomes a float32 matrix, and comes back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mgbdt.data.labels import missing_labels
from mgbdt.data.scaling import Measure, Profile, Scaling, profile_columns
from mgbdt.data.tables import OneHot
from mgbdt.data.tables.sources import read_table
from mgbdt.errors import DataError
from mgbdt.runtime.memory import require_memory
from mgbdt.specs import LossSpec
from mgbdt.specs.presets import Task
from mgbdt.types import HostArray, State

_LABEL_KINDS = "biufUO"


class TargetSchema(ABC):
    task: ClassVar[Task]

    @staticmethod
    @abstractmethod
    def read(y: Any, matrix: HostArray) -> HostArray:
        """The checked target."""

    @classmethod
    @abstractmethod
    def learn(
        cls, target: HostArray, weights: HostArray | None, one_hot: OneHot, loss: LossSpec | None
    ) -> Self: ...

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def encode(self, target: HostArray) -> HostArray: ...

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self: ...


@dataclass(frozen=True)
class Classes(TargetSchema):
    """Labels as one-hot rows."""

    task = "classes"
    labels: HostArray

    @staticmethod
    def read(y: Any, matrix: HostArray) -> HostArray:
        from sklearn.utils import column_or_1d  # Slow to import.
        from sklearn.utils.multiclass import check_classification_targets

        refuse_masked(y)
        labels: HostArray = column_or_1d(np.asarray(read_table(y)), warn=True)
        if labels.dtype.kind in "OU":
            _refuse_missing_labels(labels)
        if labels.dtype.kind == "O":
            kinds = set(map(type, labels))
            if kinds <= {bool, int, float, np.bool_, np.int64, np.float64}:
                labels = np.array(labels.tolist())
            elif not all(issubclass(kind, str) for kind in kinds):
                names = ", ".join(sorted(kind.__name__ for kind in kinds))
                raise DataError(
                    f"Unknown label type: y holds {names}. Labels must be all text or all numbers."
                )
        if labels.dtype.kind not in _LABEL_KINDS:
            raise DataError(f"Unknown label type: {labels.dtype}. Use text, integers or booleans.")
        if labels.dtype.kind == "f":
            refuse_gaps(labels)
        check_classification_targets(labels)
        return labels

    @classmethod
    def learn(cls, target: HostArray, *_: Any) -> Self:
        return cls(np.unique(target))

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, target: HostArray) -> HostArray:
        distinct, numbers = np.unique(target, return_inverse=True)
        places = {label: place for place, label in enumerate(self.labels.tolist())}
        if unknown := [label for label in distinct.tolist() if label not in places]:
            raise DataError(f"The label {unknown[0]!r} is not among the training labels.")
        require_memory(
            4 * len(target) * self.width,
            f"A target with {self.width:,} classes",
            "If it is a number, use a regressor.",
        )
        one_hot = np.zeros((len(target), self.width), np.float32)
        columns = np.array([places[label] for label in distinct.tolist()])
        one_hot[np.arange(len(target)), columns[numbers]] = 1
        return one_hot

    def decode(self, chances: HostArray) -> HostArray:
        return np.asarray(self.labels[np.argmax(chances, axis=1)])

    def state(self) -> State:
        dtype = self.labels.dtype
        return {"labels": self.labels.tolist(), "dtype": "U" if dtype.kind == "U" else dtype.name}

    @classmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self:
        dtype = np.dtype(state["dtype"])
        if dtype.kind not in _LABEL_KINDS or dtype.itemsize > 8:
            raise ValueError(f"labels can't have the type {dtype}")
        return cls(np.array(state["labels"], dtype).reshape(len(state["labels"])))


class Scaled(TargetSchema):
    """A target schema that is learned from a profile of each column, which shards can pool."""

    @staticmethod
    @abstractmethod
    def columns(target: HostArray, one_hot: OneHot) -> HostArray:
        """The matrix to scale."""

    @classmethod
    @abstractmethod
    def from_profiles(
        cls, profiles: list[Profile], is_flat: bool, one_hot: OneHot, loss: LossSpec | None
    ) -> Self: ...

    @classmethod
    def learn(
        cls, target: HostArray, weights: HostArray | None, one_hot: OneHot, loss: LossSpec | None
    ) -> Self:
        profiles = profile_columns(cls.columns(target, one_hot), weights)
        return cls.from_profiles(profiles, target.ndim == 1, one_hot, loss)


@dataclass(frozen=True)
class Numbers(Scaled):
    """One or many numeric targets, each standardised."""

    task = "numbers"
    scaling: Scaling
    is_flat: bool
    limits: HostArray
    """The least and the greatest prediction of each target. One that keeps a sign gets a 0."""

    @staticmethod
    def read(y: Any, matrix: HostArray) -> HostArray:
        from sklearn.utils import check_array  # Slow to import.

        is_single = isinstance(y, np.ndarray) and y.dtype == np.float32  # Widened block by block.
        dtype = np.float32 if is_single else np.float64
        refuse_masked(y)
        refuse_times(y)
        numbers: HostArray = check_array(
            y, dtype=dtype, ensure_2d=False, ensure_all_finite=False, input_name="y"
        )
        refuse_gaps(numbers)
        return numbers

    @staticmethod
    def columns(target: HostArray, one_hot: OneHot) -> HostArray:
        return target.reshape(len(target), -1)

    @classmethod
    def from_profiles(
        cls, profiles: list[Profile], is_flat: bool, one_hot: OneHot, loss: LossSpec | None
    ) -> Self:
        by: Measure = "moments"
        if loss is not None and loss.implementation.supports("non_negative"):
            check_range(min(column.low for column in profiles), loss)
            by = "size"
        elif loss is not None and loss.implementation.supports("robust"):
            by = "medians"
        lower = [0 if column.low >= 0 else -np.inf for column in profiles]
        upper = [0 if column.low < 0 and column.high <= 0 else np.inf for column in profiles]
        return cls(Scaling.of(profiles, by), is_flat, np.array([lower, upper], np.float64))

    def allowing(self, low: HostArray, high: HostArray) -> Self:
        """Without the limits that targets in these ranges pass."""
        is_passed = np.array([low < self.limits[0], high > self.limits[1]])
        return replace(self, limits=np.where(is_passed, [[-np.inf], [np.inf]], self.limits))

    @property
    def encoded_limits(self) -> HostArray:
        return self.scaling.encode(self.limits)

    @property
    def width(self) -> int:
        return len(self.scaling.centre)

    def encode(self, target: HostArray) -> HostArray:
        columns = target.reshape(len(target), -1)
        if columns.shape[1] != self.width:
            raise DataError(f"y has {columns.shape[1]} columns, but {self.width} in training.")
        return self.scaling.encode(columns)

    def decode(self, predictions: HostArray) -> HostArray:
        return self.limit(self.scaling.decode(predictions))

    def limit(self, values: HostArray) -> HostArray:
        """Values in the target's units, within its limits and shaped as it was."""
        values = values.clip(*self.limits)
        return values[:, 0] if self.is_flat else values

    def state(self) -> State:
        return {**self.scaling.state(), "is_flat": self.is_flat, "limits": self.limits.tolist()}

    @classmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self:
        scaling, limits = Scaling.from_state(state), np.array(state["limits"], np.float64)
        if limits.shape != (2, len(scaling.centre)) or not (limits[0] <= limits[1]).all():
            raise ValueError("the limits don't match the target")
        return cls(scaling, bool(state["is_flat"]), limits)


def check_range(least: float, loss: LossSpec) -> None:
    """Refuse a least target that the loss is not defined for."""
    if least <= 0 and loss.implementation.supports("positive"):
        raise DataError(f"The {loss.kind!r} loss needs y > 0, but y holds {least:g}.")
    if least < 0 and loss.implementation.supports("non_negative"):
        raise DataError(f"The {loss.kind!r} loss needs y ≥ 0, but y holds {least:g}.")


def check_same_targets(y: Any, other: Any) -> None:
    """Targets match by position, so two frames of several must name them in one order."""
    names, others = (
        list(getattr(each, "column_names", getattr(each, "columns", ()))) for each in (y, other)
    )
    if len(names) > 1 and others and names != others:
        raise DataError(f"y has the columns {names}, but the eval_set's y has {others}.")


def refuse_times(y: Any) -> None:
    """As a float, a time is in an arbitrary unit, and a missing one is a huge negative number."""
    if np.asarray(y).dtype.kind in "mM":
        raise DataError(
            "y holds dates or durations. Convert them to numbers, in the unit that you want "
            "predicted, such as y.dt.total_seconds()."
        )


def refuse_masked(values: Any, name: str = "y") -> None:
    """NumPy would read the values under a mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise DataError(f"{name} has masked values, which are missing. Drop those rows.")


def _refuse_missing_labels(labels: HostArray) -> None:
    texts = labels.astype(str)
    missing = missing_labels(np.unique(texts).tolist())
    is_missing = np.isin(texts, missing)
    if labels.dtype.kind == "O":
        is_missing |= np.array([label is None for label in labels], np.bool_)
    if len(rows := np.flatnonzero(is_missing)):
        raise DataError(
            f"y contains NaN or a missing label in {len(rows)} rows, the first being "
            f"{labels[rows[:1]].tolist()[0]!r} at position {rows[0]}. Drop those rows or, if that "
            "is a class, give it another name."
        )


def refuse_gaps(values: HostArray) -> None:
    bad = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
    if len(bad):
        raise DataError(
            f"y contains NaN or infinity in {len(bad)} rows, the first at position {bad[0]}. "
            "Drop those rows, or fill them in."
        )

"""`Task`: how one kind of target is read, encoded for a loss, and given back as predictions."""

from abc import abstractmethod
from copy import copy
from typing import Any, ClassVar, Literal, Self, TypeVar, get_args

import numpy as np

from mgbdt.data.scaling import Profile, Scaling, profile_columns
from mgbdt.data.tables import OneHot
from mgbdt.data.targets import read_labels, read_number_columns
from mgbdt.errors import DataError
from mgbdt.graph import Graph, Value
from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.loss import LossTrait
from mgbdt.specs import LossSpec, TaskSpec
from mgbdt.types import HostArray

SpecType = TypeVar("SpecType", bound=TaskSpec)
TaskTrait = Literal["categorical", "unsupervised", "queries"]


class Task(Learner[SpecType]):
    """One kind of target: how it is read, its default loss, its folds and its metric.

    A fit calls `read` on the user's `y`, `learn` on the training rows' targets, and then `encode`.
    A prediction goes through the loss's link and then through `decode`.

    Traits:

    - `"categorical"`: each row has one class. The validation folds are stratified, and
      `class_weight` applies.
    - `"unsupervised"`: there is no `y`, and `read` is given the table itself.
    - `"queries"`: the rows of a query are compared with each other. The validation folds keep
      queries whole, and each row's query number is added to what `encode` gave, as a last column.
    """

    known_traits = get_args(TaskTrait)
    traits: ClassVar[frozenset[TaskTrait]] = frozenset()
    default_loss: ClassVar[str]
    """The name of the loss that is used unless the user chooses another."""
    loss_trait: ClassVar[LossTrait | None] = None
    """The trait that any other loss must have. With None, no other loss is accepted."""
    metric_name: ClassVar[str | None] = None
    """The name of what `metric` measures. With a name, early stopping watches it."""
    labels: HostArray | None = None
    """A classifier's `classes_`, sorted. Both `learn` and `restore` must set them."""

    def __init__(
        self, spec: SpecType, one_hot: OneHot | None = None, loss: LossSpec | None = None
    ) -> None:
        """`one_hot` encodes the table. It and `loss` are known by the time of `learn`."""
        super().__init__(spec)
        self.one_hot, self.loss = one_hot, loss

    @classmethod
    def accepts(cls, y: Any) -> bool:
        """Whether `y` has the right shape. An estimator with several tasks takes the first."""
        return True

    def read(self, y: Any) -> HostArray:
        """`y` as an array with a row for each sample, or a `DataError` that names its fault.

        By default it takes one or several columns of finite numbers, or with the trait
        `"categorical"`, one column of labels.
        """
        return read_labels(y) if self.supports("categorical") else read_number_columns(y)

    def learn(self, target: HostArray, weights: HostArray | None) -> None:
        """Learn what `encode` and `decode` need, such as a scale, from what `read` gave."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns that `encode` gives."""

    @abstractmethod
    def encode(self, target: HostArray) -> HostArray:
        """What `read` gave, as the float32 matrix that the loss takes. Sizes near 1 train best."""

    @abstractmethod
    def decode(self, predictions: HostArray) -> HostArray:
        """What `predict` returns, given the matrix that the loss's link makes of the scores."""

    def probabilities(self, predictions: HostArray) -> HostArray:
        """What `predict_proba` returns, given the same matrix: a column for each of `labels`."""
        return predictions

    @property
    def overrides_probabilities(self) -> bool:
        """Whether the link's columns are something other than the probabilities of `labels`."""
        return type(self).probabilities is not Task.probabilities

    def metric(
        self, predictions: HostArray, targets: HostArray, weights: HostArray | None
    ) -> float:
        """How good the link's predictions are for these encoded targets. Higher is better."""
        raise NotImplementedError(f"The {self.spec.kind!r} task has no metric.")

    def export_decode(self, graph: Graph, predictions: Value) -> Value:
        """Write `decode` into an ONNX graph. Without this, `to_onnx` refuses the model."""
        raise NotImplementedError(f"The {self.spec.kind!r} task can't be exported to ONNX.")

    def export_probabilities(self, graph: Graph, predictions: Value) -> Value:
        """Write `probabilities` into an ONNX graph."""
        return predictions


class ScaledTask(Task[SpecType]):
    """A task that only shifts and scales each column. Workers on Dask can pool what that needs."""

    scaling: Scaling

    def columns(self, target: HostArray) -> HostArray:
        """The matrix to scale."""
        return target[:, None] if target.ndim == 1 else target

    @abstractmethod
    def learn_profiles(self, profiles: list[Profile], is_flat: bool) -> None:
        """Learn from a summary of each of `columns`. `is_flat` says that `y` had one dimension."""

    def learn(self, target: HostArray, weights: HostArray | None) -> None:
        self.learn_profiles(profile_columns(self.columns(target), weights), target.ndim == 1)

    @property
    def width(self) -> int:
        return len(self.scaling.centre)

    def encode(self, target: HostArray) -> HostArray:
        columns = self.columns(target)
        if columns.shape[1] != self.width:
            raise DataError(f"y has {columns.shape[1]} columns, but {self.width} in training.")
        return self.scaling.encode(columns)

    def decode(self, predictions: HostArray) -> HostArray:
        return self.scaling.decode(predictions)


class NumericTask(ScaledTask[SpecType]):
    """A target of plain quantities. Exposures, offsets, intervals and corrections need one."""

    is_flat: bool
    limits: HostArray
    """The least and the greatest prediction of each target, in its own units."""

    @property
    def encoded_limits(self) -> HostArray:
        return self.scaling.encode(self.limits)

    def with_limits(self, limits: HostArray) -> Self:
        """A copy with other limits."""
        twin = copy(self)
        twin.limits = limits
        return twin

    def allowing(self, low: HostArray, high: HostArray) -> Self:
        """A copy without the limits that targets in these ranges would pass."""
        is_passed = np.array([low < self.limits[0], high > self.limits[1]])
        return self.with_limits(np.where(is_passed, [[-np.inf], [np.inf]], self.limits))

    def decode(self, predictions: HostArray) -> HostArray:
        return self.limit(self.scaling.decode(predictions))

    def limit(self, values: HostArray) -> HostArray:
        """Values in the target's units, within its limits and shaped as it was."""
        values = values.clip(*self.limits)
        return values[:, 0] if self.is_flat else values

"""`Loss`: value, gradient and curvature."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, TypeVar

from mgbdt.interfaces.component import Component
from mgbdt.runtime import HOST, Device, Rows
from mgbdt.specs import LossSpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=LossSpec)


class Loss(Component[SpecType]):
    """Scores and targets are float32, of shape (rows, columns), in the namespace `xp`.

    Traits:

    - `"classes"`: targets are one-hot, and `link` gives probabilities.
    - `"numbers"`: targets are numbers, centred and scaled unless the next trait holds.
    - `"non_negative"`: targets are scaled but not centred, and none may be negative.
    - `"gaps"`: targets may be NaN, as an autoencoder's are.
    """

    def __init__(self, spec: SpecType, device: Device = HOST) -> None:
        super().__init__(spec)
        self.device = device

    @property
    def xp(self) -> Any:
        return self.device.xp

    @abstractmethod
    def value(self, scores: Array, targets: Array) -> Array:
        """Each row's loss, of shape (rows,)."""

    @abstractmethod
    def gradient(self, scores: Array, targets: Array) -> Array:
        """The derivative of each row's own loss by its scores."""

    def curvature(self, scores: Array, targets: Array) -> Array:
        """One positive number for each row: about the largest second derivative of its loss."""
        return self.xp.ones(scores.shape[0], dtype=self.xp.float32)

    def link(self, scores: Array, n_targets: int) -> Array:
        """Predictions, in the targets' terms."""
        return scores

    def score_widths(self, n_targets: int) -> tuple[int, ...]:
        """How many scores a row may have; the first is the default."""
        return (n_targets,)


@dataclass(frozen=True)
class Objective:
    """A loss together with the rows that it is measured on."""

    loss: Loss[Any]
    targets: Array
    rows: Rows

    def mean(self, scores: Array) -> float:
        return float(self.rows.mean(self.loss.value(scores, self.targets)))

    def gradient(self, scores: Array) -> Array:
        return self.loss.gradient(scores, self.targets)

    def curvature(self, scores: Array) -> Array:
        return self.loss.curvature(scores, self.targets)

"""A loss for skewed positive amounts, which is squared error in their logarithms."""

from typing import Literal

from pydantic import PositiveFloat

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array


class LogSquaredSpec(LossSpec):
    """Squared error in logarithms, whose best prediction is the geometric mean."""

    kind: Literal["log_squared"] = "log_squared"
    floor: PositiveFloat = 1e-3
    """Smaller targets count as this share of the mean target."""


class LogSquared(Loss[LogSquaredSpec]):
    spec_type = LogSquaredSpec
    traits = frozenset({"numbers", "non_negative"})
    link_name = "log"  # This gives `link`, and its export to ONNX.

    def value(self, scores: Array, targets: Array) -> Array:
        return self.xp.sum(self.gradient(scores, targets) ** 2, axis=1) / 2

    def gradient(self, scores: Array, targets: Array) -> Array:
        return scores - self.xp.log(self.xp.maximum(targets, self.spec.floor))

"""Squared error."""

from typing import Literal

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array


class SquaredSpec(LossSpec):
    """Squared error, for the mean. The default for numbers."""

    kind: Literal["squared"] = "squared"


class MaskedSquaredSpec(LossSpec):
    """Squared error over the targets that aren't missing, for an autoencoder."""

    kind: Literal["masked_squared"] = "masked_squared"


class Squared(Loss[SquaredSpec]):
    """Half the squared distance, so that a step of 1 down the gradient lands on the target."""

    spec_type = SquaredSpec
    traits = frozenset({"numbers", "offset"})
    outputs = "mean"

    def value(self, scores: Array, targets: Array) -> Array:
        errors = self.gradient(scores, targets)
        return self.xp.einsum("ij,ij->i", errors, errors) / 2

    def gradient(self, scores: Array, targets: Array) -> Array:
        return scores - targets


class MaskedSquared(Squared):
    """Squared error over the targets that aren't NaN."""

    spec_type = MaskedSquaredSpec  # type: ignore[assignment]
    traits = frozenset({"numbers", "gaps", "offset"})
    outputs = "mean"

    def gradient(self, scores: Array, targets: Array) -> Array:
        return self.xp.where(self.xp.isnan(targets), 0, scores - targets)

"""Losses that a few wild targets don't dominate.

Their curvature is that of iteratively reweighted least squares, so a Newton step heads for the
target and a far-off row weighs little.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray

NEAR = 0.05
"""Errors below this many spreads of the target all get the same curvature."""


class AbsoluteSpec(LossSpec):
    """Absolute error, for the median."""

    kind: Literal["absolute"] = "absolute"


class QuantileSpec(LossSpec):
    """Pinball loss, for a quantile."""

    kind: Literal["quantile"] = "quantile"
    level: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The share of targets that should lie below the prediction."""


class HuberSpec(LossSpec):
    """Squared near the target and linear far from it, for numbers with outliers."""

    kind: Literal["huber"] = "huber"
    delta: PositiveFloat = 0.5
    """Where the loss turns linear, in units of the target's typical distance from its median."""


class Absolute(Loss[AbsoluteSpec]):
    spec_type = AbsoluteSpec
    traits = frozenset({"numbers", "robust", "offset"})
    outputs = "quantile"

    def value(self, scores: Array, targets: Array) -> Array:
        return self.xp.sum(self.xp.abs(scores - targets), axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return self.xp.sign(scores - targets)

    def curvature(self, scores: Array, targets: Array) -> Array:
        return 1 / self.xp.maximum(self.xp.mean(self.xp.abs(scores - targets), axis=1), NEAR)


class Quantile(Loss[QuantileSpec]):
    spec_type = QuantileSpec
    traits = frozenset({"numbers", "robust", "offset"})
    outputs = "quantile"

    def value(self, scores: Array, targets: Array) -> Array:
        return self.xp.sum(self.gradient(scores, targets) * (scores - targets), axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return (scores > targets).astype(scores.dtype) - self.spec.level

    def curvature(self, scores: Array, targets: Array) -> Array:
        return 0.5 / self.xp.maximum(self.xp.mean(self.xp.abs(scores - targets), axis=1), NEAR)

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        level = self.spec.level
        found = np.quantile(targets, level, axis=0, weights=weights, method="inverted_cdf")
        return np.asarray(found, np.float32)


class Huber(Loss[HuberSpec]):
    spec_type = HuberSpec
    traits = frozenset({"numbers", "robust", "offset"})

    def value(self, scores: Array, targets: Array) -> Array:
        slope = self.gradient(scores, targets)
        return self.xp.sum(slope * (scores - targets - slope / 2), axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return self.xp.clip(scores - targets, -self.spec.delta, self.spec.delta)

    def curvature(self, scores: Array, targets: Array) -> Array:
        nearest = self.xp.min(self.xp.abs(scores - targets), axis=1)
        return self.spec.delta / self.xp.maximum(nearest, self.spec.delta)

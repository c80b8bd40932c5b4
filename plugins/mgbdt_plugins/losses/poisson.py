"""The Poisson loss, for counts and other targets that can't be negative."""

from typing import Literal

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array


class PoissonSpec(LossSpec):
    """Poisson deviance under a log link, for the mean of counts."""

    kind: Literal["poisson"] = "poisson"


class Poisson(Loss[PoissonSpec]):
    """Half the deviance. A score is the log of the mean."""

    spec_type = PoissonSpec
    traits = frozenset({"numbers", "non_negative"})
    link_name = "log"
    outputs = "mean"

    @property
    def variance_power(self) -> float:
        return 1.0

    def value(self, scores: Array, targets: Array) -> Array:
        xp, logs = self.xp, self.xp.log(self.xp.maximum(targets, 1e-30))
        return xp.sum(self.gradient(scores, targets) + targets * (logs - scores), axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return self.link(scores, targets.shape[1]) - targets

    def curvature(self, scores: Array, targets: Array) -> Array:
        # Up to a large target, the curvature grows to the target's own: allow for half of that.
        xp, means = self.xp, self.link(scores, targets.shape[1])
        return xp.maximum(xp.max(xp.maximum(means, (means + targets) / 2), axis=1), 1e-6)

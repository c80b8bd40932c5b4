"""Cross-entropy for labels that don't exclude each other."""

from typing import Literal

import numpy as np

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray
from mgbdt_plugins.losses.cross_entropy import MIN_CURVATURE


class BinaryCrossEntropySpec(LossSpec):
    """Log loss, summed over labels. The default for a multi-label target."""

    kind: Literal["binary_cross_entropy"] = "binary_cross_entropy"


class BinaryCrossEntropy(Loss[BinaryCrossEntropySpec]):
    """Each score is one label's log odds."""

    spec_type = BinaryCrossEntropySpec
    traits = frozenset({"labels"})
    link_name = "logit"
    outputs = "probabilities"

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        shares, prior = np.average(targets, 0, weights), 0.5 / len(targets)
        return np.asarray(np.log((shares + prior) / (1 - shares + prior)), np.float32)

    def value(self, scores: Array, targets: Array) -> Array:
        return self.xp.sum(self.xp.logaddexp(scores, 0) - scores * targets, axis=1)

    def gradient(self, scores: Array, targets: Array) -> Array:
        return self.link(scores, targets.shape[1]) - targets

    def curvature(self, scores: Array, targets: Array) -> Array:
        chances = self.link(scores, targets.shape[1])
        return self.xp.maximum(self.xp.max(chances * (1 - chances), axis=1), MIN_CURVATURE)

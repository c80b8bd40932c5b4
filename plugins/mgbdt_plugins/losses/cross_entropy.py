"""Cross-entropy."""

from typing import Literal

import numpy as np

from mgbdt.data.links import apply_link, logits, softmax
from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray

MIN_CURVATURE = 1e-6


class CrossEntropySpec(LossSpec):
    """Log loss. The default for classes."""

    kind: Literal["cross_entropy"] = "cross_entropy"


class CrossEntropy(Loss[CrossEntropySpec]):
    """A softmax over a score for each class. Two classes may share one score: their log odds."""

    spec_type = CrossEntropySpec
    traits = frozenset({"classes"})
    link_name = "softmax"
    outputs = "probabilities"

    def score_widths(self, n_targets: int) -> tuple[int, ...]:
        return (2, 1) if n_targets == 2 else (n_targets,)

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        logs = np.log(np.average(targets, 0, weights) + 0.5 / len(targets))
        scores = logs - (logs.mean() if n_scores == len(logs) else logs[0])
        return np.asarray(scores[-n_scores:], np.float32)

    def value(self, scores: Array, targets: Array) -> Array:
        xp, shifted = self.xp, logits(self.xp, scores, targets.shape[1])
        return xp.log(xp.sum(xp.exp(shifted), axis=0)) - xp.sum(shifted * targets.T, axis=0)

    def gradient(self, scores: Array, targets: Array) -> Array:
        if scores.shape[1] < targets.shape[1]:  # Log odds take fewer calls than a softmax.
            return apply_link("logit", self.xp, scores, 1) - targets[:, 1:]
        errors = softmax(self.xp, scores, targets.shape[1]).T - targets
        return self.xp.ascontiguousarray(errors)

    def curvature(self, scores: Array, targets: Array) -> Array:
        xp, chances = self.xp, softmax(self.xp, scores, targets.shape[1])
        # Twice the largest variance bounds the softmax's Hessian, and meets it for two classes.
        variance = xp.max(chances * (1 - chances), axis=0)
        return xp.maximum(variance if scores.shape[1] == 1 else 2 * variance, MIN_CURVATURE)

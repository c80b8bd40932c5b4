"""Cross-entropy."""

from typing import Literal

import numpy as np

from mgbdt.interfaces import Graph, Loss, Value
from mgbdt.specs import LossSpec
from mgbdt.types import Array, HostArray

MIN_CURVATURE = 1e-6


class CrossEntropySpec(LossSpec):
    kind: Literal["cross_entropy"] = "cross_entropy"


class CrossEntropy(Loss[CrossEntropySpec]):
    """A softmax over a score for each class. Two classes may share one score: their log odds."""

    spec_type = CrossEntropySpec
    traits = frozenset({"classes"})

    def score_widths(self, n_targets: int) -> tuple[int, ...]:
        return (2, 1) if n_targets == 2 else (n_targets,)

    def baseline(self, targets: HostArray, weights: HostArray | None, n_scores: int) -> HostArray:
        logs = np.log(np.average(targets, 0, weights) + 0.5 / len(targets))
        scores = logs - (logs.mean() if n_scores == len(logs) else logs[0])
        return np.asarray(scores[-n_scores:], np.float32)

    def value(self, scores: Array, targets: Array) -> Array:
        xp, logits = self.xp, self._logits(scores, targets.shape[1])
        return xp.log(xp.sum(xp.exp(logits), axis=0)) - xp.sum(logits * targets.T, axis=0)

    def gradient(self, scores: Array, targets: Array) -> Array:
        errors = self._softmax(scores, targets.shape[1]).T - targets
        return self.xp.ascontiguousarray(errors[:, -scores.shape[1] :])

    def curvature(self, scores: Array, targets: Array) -> Array:
        xp, chances = self.xp, self._softmax(scores, targets.shape[1])
        # Twice the largest variance bounds the softmax's Hessian, and meets it for two classes.
        variance = xp.max(chances * (1 - chances), axis=0)
        return xp.maximum(variance if scores.shape[1] == 1 else 2 * variance, MIN_CURVATURE)

    def link(self, scores: Array, n_targets: int) -> Array:
        return self.xp.ascontiguousarray(self._softmax(scores, n_targets).T)

    def export_link(self, graph: Graph, scores: Value, n_targets: int) -> Value:
        if n_targets == 2:  # One shared score is the second class's, and the first's is 0.
            zeros = graph.repeat(np.zeros(1, np.float32), scores)
            scores = graph.join([zeros, scores]).columns(-2)
        return graph.op("Softmax", scores, axis=1)

    def _logits(self, scores: Array, n_classes: int) -> Array:
        """One row for each class, as sums across a few columns are slow. The largest is 0."""
        xp = self.xp
        logits = xp.zeros((n_classes, scores.shape[0]), dtype=scores.dtype)
        logits[-scores.shape[1] :] = scores.T
        return logits - xp.max(logits, axis=0)

    def _softmax(self, scores: Array, n_classes: int) -> Array:
        odds = self.xp.exp(self._logits(scores, n_classes))
        return odds / self.xp.sum(odds, axis=0)

"""The standard links, which turn a loss's scores into predictions."""

from typing import Any, Literal

import numpy as np

from mgbdt.interfaces.export import Graph, Value
from mgbdt.types import Array

LinkName = Literal["identity", "log", "logit", "softmax", "custom"]

MAX_SCORE = 30.0
"""Targets are scaled to a mean of 1, so e³⁰ is past any real one and still squares in float32."""


def apply_link(name: LinkName, xp: Any, scores: Array, n_targets: int) -> Array:
    """The predictions for these scores."""
    if name == "log":
        return xp.exp(xp.minimum(scores, MAX_SCORE))
    if name == "logit":
        return 1 / (1 + xp.exp(xp.minimum(-scores, MAX_SCORE)))
    if name == "softmax":
        return xp.ascontiguousarray(softmax(xp, scores, n_targets).T)
    return scores


def write_link(name: LinkName, graph: Graph, scores: Value, n_targets: int) -> Value:
    """`apply_link`, as ONNX operators."""
    if name == "log":
        return graph.op("Exp", graph.op("Min", scores, MAX_SCORE))
    if name == "logit":
        return graph.op("Sigmoid", scores)
    if name == "softmax":
        if n_targets == 2:  # One shared score is the second class's, and the first's is 0.
            zeros = graph.repeat(np.zeros(1, np.float32), scores)
            scores = graph.join([zeros, scores]).columns(-2)
        return graph.op("Softmax", scores, axis=1)
    return scores


def logits(xp: Any, scores: Array, n_classes: int) -> Array:
    """Scores less their largest, with a row for each class: sums across a few columns are slow."""
    by_class = xp.zeros((n_classes, scores.shape[0]), dtype=scores.dtype)
    by_class[-scores.shape[1] :] = scores.T
    return by_class - xp.max(by_class, axis=0)


def softmax(xp: Any, scores: Array, n_classes: int) -> Array:
    """Probabilities, with a row for each class."""
    odds = xp.exp(logits(xp, scores, n_classes))
    return odds / xp.sum(odds, axis=0)

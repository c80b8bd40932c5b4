"""Link functions, which turn a model's scores into predictions."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from mgbdt.types import Array, HostArray, State

LinkName = Literal["identity", "log", "logit", "softmax", "custom"]

MAX_SCORE = 30.0
"""Targets are scaled to a mean of 1, so e³⁰ is past any real one and still squares in float32."""
MAX_LOG = 700.0
"""The limit for a score in the target's own units: e⁷⁰⁰ is near the largest float64."""
CLIPPED_SLOPE = 0.05
"""Stands in for a slope of zero past a limit, so that a clipped row can be brought back."""


def apply_link(
    name: LinkName, xp: Any, scores: Array, n_targets: int, most: float = MAX_SCORE
) -> Array:
    """The predictions for these scores. No exponent is larger than `most`."""
    if name == "log":
        return xp.exp(xp.minimum(scores, most))
    if name == "logit":
        return 1 / (1 + xp.exp(xp.minimum(-scores, most)))
    if name == "softmax":
        return xp.ascontiguousarray(softmax(xp, scores, n_targets).T)
    return scores


def write_link(
    name: LinkName, graph: Any, scores: Any, n_targets: int, most: float = MAX_SCORE
) -> Any:
    """`apply_link`, as operators of an export `Graph`."""
    if name == "log":
        return graph.op("Exp", graph.op("Min", scores, most))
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


@dataclass(frozen=True, eq=False)
class Link:
    """A fitted model's link function, with its classes, its limits and the loss that goes with it.

    Scores, predictions and targets have the shape (rows, scores). Two classes share one score,
    which is the second's. More classes have one each. A classifier with the identity link is a
    forest that averages probabilities.
    """

    name: Literal["identity", "log", "logit", "softmax"] = "identity"
    power: float = 1.0
    """Of the Tweedie deviance under a log link: 1 for Poisson, and 2 for Gamma."""
    classes: HostArray | None = None
    """A classifier's labels."""
    threshold: float = 0.5
    """The probability above which the second of two classes is predicted."""
    lower: float = -np.inf
    """Predictions are clipped to this and `upper`."""
    upper: float = np.inf

    @property
    def is_plain(self) -> bool:
        """Whether the model is a regressor whose scores are in the target's units."""
        return self.name == "identity" and self.classes is None

    @property
    def clips(self) -> bool:
        return self.lower > -np.inf or self.upper < np.inf

    @property
    def within(self) -> str:
        """The end of a message about constraints that the limits may be in the way of."""
        return f", within the bounds {self.lower:g} and {self.upper:g}" if self.clips else ""

    def apply(self, scores: HostArray) -> HostArray:
        """The predicted means or probabilities."""
        return np.asarray(self.unclipped(scores).clip(self.lower, self.upper))

    def unclipped(self, scores: HostArray) -> HostArray:
        """What `apply` gives before it clips."""
        return np.asarray(apply_link(self.name, np, scores, scores.shape[-1], MAX_LOG))

    def score_of(self, prediction: float) -> float:
        """The one score that gives this prediction. It is infinite if none does."""
        if self.name not in ("log", "logit"):
            return prediction
        mean = np.clip(prediction, 0, 1 if self.name == "logit" else None)
        with np.errstate(divide="ignore"):
            return float(np.log(mean / (1 - mean) if self.name == "logit" else mean))

    def slopes(self, scores: HostArray) -> HostArray:
        """How fast each prediction rises with its score; for softmax, with its centred score."""
        means = self.apply(scores)
        slopes = np.ones(scores.shape) if self.name == "identity" else means
        if self.name == "logit":
            slopes = means * (1 - means)
        return slopes * np.where(means == self.unclipped(scores), 1, CLIPPED_SLOPE)

    def derivatives(self, scores: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
        """The gradient and the curvature of half the deviance."""
        means, power = self.unclipped(scores), self.power
        if self.name != "log":
            return means - y, Link(self.name).slopes(scores)
        shares = np.maximum(means, 1e-150) ** (1 - power)
        return (means - y) * shares, ((2 - power) * means + (power - 1) * y) * shares

    @property
    def loss_name(self) -> str:
        if self.classes is not None or self.name == "logit":
            return "log loss"
        return "deviance" if self.name == "log" else "squared error"

    def loss(self, scores: HostArray, y: HostArray) -> HostArray:
        """Each row's loss, which `loss_name` names."""
        from scipy.special import xlogy  # A process that only predicts doesn't import SciPy.

        means, power = self.apply(scores), self.power
        if self.is_plain:
            return np.asarray(((means - y) ** 2).sum(axis=1))
        if self.name != "log":
            if y.shape[1] == 1:
                means, y = np.hstack([1 - means, means]), np.hstack([1 - y, y])
            return np.asarray(-xlogy(y, np.maximum(means, 1e-15)).sum(axis=1))
        means = np.maximum(means, 1e-150)
        if power == 1:
            halves = xlogy(y, y / means) - y + means
        elif power == 2:
            halves = np.log(means / y) + y / means - 1
        else:
            halves = (y ** (2 - power) - y * means ** (1 - power)) / (1 - power)
            halves -= (y ** (2 - power) - means ** (2 - power)) / (2 - power)
        return np.asarray(2 * halves.sum(axis=1))

    def state(self) -> State:
        return {**vars(self), "classes": None if self.classes is None else self.classes.tolist()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        numbers = {key: float(state[key]) for key in ("power", "threshold", "lower", "upper")}
        classes = None if state["classes"] is None else np.array(state["classes"])
        is_known = state["name"] in ("identity", "log", "logit", "softmax")
        are_labels = classes is None or (classes.ndim == 1 and classes.dtype.kind in "biufU")
        if not (is_known and are_labels and numbers["lower"] <= numbers["upper"]):
            raise ValueError("the link is not one that mgbdt writes")
        return cls(state["name"], classes=classes, **numbers)

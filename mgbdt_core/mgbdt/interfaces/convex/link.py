"""`Link`: how a model's scores become predictions, and the loss that goes with that."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import expit, logit, softmax, xlogy

from mgbdt.types import HostArray, State

MAX_LOG = 700.0
"""e⁷⁰⁰ is near the largest float64."""
CLIPPED_SLOPE = 0.05
"""Stands in for a slope of zero past a limit, so that a clipped row can be brought back."""


@dataclass(frozen=True, eq=False)
class Link:
    """Scores, predictions and targets have the shape (rows, scores).

    Two classes share one score, which is the second's. More classes have one each. A classifier
    with the identity link is a forest that averages probabilities.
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
        """Whether this is a regressor's whose scores are in the target's units."""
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
        return np.asarray(self._unclipped(scores).clip(self.lower, self.upper))

    def score_of(self, prediction: float) -> float:
        """The one score that gives this prediction. It is infinite if none does."""
        with np.errstate(divide="ignore"):
            if self.name == "log":
                return float(np.log(max(prediction, 0.0)))
        return float(logit(np.clip(prediction, 0, 1))) if self.name == "logit" else prediction

    def slopes(self, scores: HostArray) -> HostArray:
        """How fast each prediction rises with its score; for softmax, with its centred score."""
        means = self.apply(scores)
        slopes = np.ones(scores.shape) if self.name == "identity" else means
        if self.name == "logit":
            slopes = means * (1 - means)
        return slopes * np.where(means == self._unclipped(scores), 1, CLIPPED_SLOPE)

    def derivatives(self, scores: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
        """The gradient and the curvature of half the deviance."""
        means, power = self._unclipped(scores), self.power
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
        power, threshold, lower, upper = (
            float(state[key]) for key in ("power", "threshold", "lower", "upper")
        )
        classes = None if state["classes"] is None else np.array(state["classes"])
        is_known = state["name"] in ("identity", "log", "logit", "softmax")
        are_labels = classes is None or (classes.ndim == 1 and classes.dtype.kind in "biufU")
        if not (is_known and are_labels and lower <= upper):
            raise ValueError("the link is not one that mgbdt writes")
        return cls(state["name"], power, classes, threshold, lower, upper)

    def _unclipped(self, scores: HostArray) -> HostArray:
        if self.name == "log":
            return np.asarray(np.exp(np.minimum(scores, MAX_LOG)))
        if self.name == "identity":
            return scores
        return np.asarray(expit(scores) if self.name == "logit" else softmax(scores, axis=1))

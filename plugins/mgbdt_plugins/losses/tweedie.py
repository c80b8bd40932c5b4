"""The Tweedie and Gamma losses, for amounts whose spread grows with their mean."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from mgbdt.data.links import MAX_SCORE
from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=LossSpec)


class TweedieSpec(LossSpec):
    """Tweedie deviance under a log link, for the mean of amounts that are often exactly 0."""

    kind: Literal["tweedie"] = "tweedie"
    power: Annotated[float, Field(ge=1, lt=2)] = 1.5
    """The variance grows as the mean to this power. 1 is `poisson`, and 2 would be `gamma`."""


class GammaSpec(LossSpec):
    """Gamma deviance under a log link, for the mean of amounts above 0."""

    kind: Literal["gamma"] = "gamma"


class Deviance(Loss[SpecType]):
    """Half the deviance. A score is the log of the mean."""

    traits = frozenset({"numbers", "non_negative"})
    link_name = "log"
    outputs = "mean"
    variance_power: float

    def value(self, scores: Array, targets: Array) -> Array:
        xp, power = self.xp, self.variance_power
        scores = xp.clip(scores, -MAX_SCORE, MAX_SCORE).astype(xp.float64)
        logs = xp.log(xp.maximum(targets, 1e-30)) - scores
        shape = xp.exp(logs) * self._box_cox(logs, 1 - power) - self._box_cox(logs, 2 - power)
        return xp.sum(xp.exp((2 - power) * scores) * shape, axis=1).astype(xp.float32)

    def gradient(self, scores: Array, targets: Array) -> Array:
        expected, observed = self._terms(scores, targets)
        return expected - observed

    def curvature(self, scores: Array, targets: Array) -> Array:
        # Up to a large target, the curvature grows to the target's own: allow for half of that.
        xp, (expected, observed) = self.xp, self._terms(scores, targets)
        return xp.maximum(xp.max(xp.maximum(expected, (expected + observed) / 2), axis=1), 1e-6)

    def _terms(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        """μ^(2 − p) and y·μ^(1 − p)."""
        xp, power = self.xp, self.variance_power
        scores = xp.clip(scores, -MAX_SCORE, MAX_SCORE)
        return xp.exp((2 - power) * scores), targets * xp.exp((1 - power) * scores)

    def _box_cox(self, logs: Array, exponent: float) -> Array:
        return self.xp.expm1(exponent * logs) / exponent if exponent else logs


class Tweedie(Deviance[TweedieSpec]):
    spec_type = TweedieSpec

    @property
    def variance_power(self) -> float:  # type: ignore[override]
        return self.spec.power


class Gamma(Deviance[GammaSpec]):
    spec_type = GammaSpec
    traits = frozenset({"numbers", "non_negative", "positive"})
    variance_power = 2.0

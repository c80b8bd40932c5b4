"""`Distribution`: the predicted distributions, from which all curves, quantiles and means come."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from mgbdt.censored.hazards import Hazards
from mgbdt.censored.score_map import ScoreMap
from mgbdt.censored.support import Support
from mgbdt.types import HostArray

SCORE_RANGE, HALVINGS = 16.0, 40
N_STEPS = 512
"""A restricted mean sums the curve over this many steps, and one more for each knot."""
RISK_LEVELS = ((np.arange(20) + 0.5) / 20) ** 2
"""Early events count for more, as more rows are known to outlive them."""


@dataclass(frozen=True, eq=False)
class LocationScale:
    """Some rows' scores, as `centre + σ·ε`, where `noise` makes ε normal."""

    centre: HostArray
    sigma: HostArray
    noise: ScoreMap

    def survival(self, scores: HostArray) -> HostArray:
        """The chance of passing `scores`, which has one row, or one for each row here."""
        errors = (scores - self.centre[:, None]) / self.sigma[:, None]
        return np.asarray(ndtr(-self.noise.encode(errors)))

    def quantiles(self, levels: HostArray) -> HostArray:
        errors = self.noise.decode(ndtri(levels))
        return np.asarray(self.centre[:, None] + self.sigma[:, None] * errors)

    def take(self, rows: Any) -> "LocationScale":
        return replace(self, centre=self.centre[rows], sigma=self.sigma[rows])


@dataclass(frozen=True, eq=False)
class Distribution:
    """For each row, a mixture of continuous distributions of the target's score.

    Ties and plateaus come from `scale`, which jumps at a tie and is flat along a plateau.
    """

    scale: ScoreMap
    support: Support
    parts: tuple[tuple[float, LocationScale | Hazards], ...]
    """The mixture's components, each after its weight."""

    def survival(self, times: HostArray) -> HostArray:
        return self.support.survival(self._passing(self.scale.encode(times)[None]), times)

    def quantiles(self, levels: HostArray) -> HostArray:
        return self.support.confine(self.scale.decode(self._score_quantiles(levels)))

    def interval(self, coverage: float) -> HostArray:
        """The central quantiles, less any tie at an end that takes them too far past `coverage`."""
        scores = self._score_quantiles(0.5 + np.array([-coverage, 0, coverage]) / 2)
        low, median, high = self.scale.decode(scores).T
        (from_low, past_low), (from_high, past_high) = (
            self._passing(self.scale.encode_bounds(np.column_stack([end, end]))).T
            for end in (low, high)
        )
        # The median always stays in.
        starts = np.array([from_low, np.where(low < median, past_low, from_low)])
        stops = np.array([past_high, np.where(high > median, from_high, past_high)])
        misses = abs(starts[:, None] - stops - coverage).reshape(4, len(median))
        moves_low, moves_high = np.divmod(misses.argmin(axis=0), 2)
        times = np.r_[-np.inf, self.support.times, np.inf]
        low = np.where(moves_low, times[times.searchsorted(low, "right")].clip(max=median), low)
        high = np.where(moves_high, times[times.searchsorted(high) - 1].clip(min=median), high)
        return self.support.confine(np.column_stack([low, high]))

    def restricted_mean(self, horizon: float) -> HostArray:
        knots = self.scale.scores
        scores = np.union1d(np.linspace(knots[0] - 4, knots[-1] + 4, N_STEPS), knots)
        times = np.maximum(self.scale.decode(scores), self.support.floor)
        times = np.unique(np.minimum(times, horizon))
        middles, widths = (times[1:] + times[:-1]) / 2, np.diff(times)
        chunks = np.array_split(np.arange(len(widths)), 16)
        return np.asarray(times[0] + sum(self.survival(middles[at]) @ widths[at] for at in chunks))

    def risk(self) -> HostArray:
        """Minus the median's score or, with hazards, the mean incidence over the event times."""
        if not any(isinstance(part, Hazards) for _, part in self.parts):
            return -self._score_quantiles(np.array([0.5]))[:, 0]
        seen = ndtr(self.scale.encode(self.support.times[-1:]))
        return np.asarray(1 - self._passing(ndtri(seen * RISK_LEVELS)[None]).mean(axis=1))

    def take(self, rows: Any) -> "Distribution":
        return replace(self, parts=tuple((share, part.take(rows)) for share, part in self.parts))

    def _passing(self, scores: HostArray) -> HostArray:
        return np.asarray(sum(share * part.survival(scores) for share, part in self.parts))

    def _score_quantiles(self, levels: HostArray) -> HostArray:
        if len(self.parts) == 1 and isinstance(only := self.parts[0][1], LocationScale):
            return only.quantiles(levels)
        scores = np.zeros((1, len(levels)))
        for step in SCORE_RANGE / 2 ** np.arange(1, HALVINGS):
            scores = scores + np.where(self._passing(scores) > 1 - levels, step, -step)
        return scores


@dataclass(frozen=True, eq=False)
class Curve:
    """One row's survival or cumulative hazard, to call as scikit-survival's `StepFunction` is.

    Attributes
    ----------
    x, y : ndarray
        The model's `unique_times_`, and the curve's values there.
    domain : tuple of float
        Past its end, the curve is NaN.
    """

    distribution: Distribution
    is_hazard: bool

    def __call__(self, x: Any) -> Any:
        """The value at a time, or the values at an array of times."""
        times = np.asarray(x, np.float64)
        values = self.distribution.survival(times.ravel()).reshape(times.shape)
        return (cumulative_hazard(values) if self.is_hazard else values)[()]

    @property
    def x(self) -> HostArray:
        return self.distribution.support.times

    @property
    def y(self) -> HostArray:
        return np.asarray(self(self.x))

    @property
    def domain(self) -> tuple[float, float]:
        return self.distribution.support.floor, self.distribution.support.horizon


def cumulative_hazard(survival: HostArray) -> HostArray:
    with np.errstate(divide="ignore"):
        return np.asarray(0 - np.log(survival))

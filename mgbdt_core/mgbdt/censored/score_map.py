"""Rising maps from censored values to scores that are about standard normal."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from mgbdt.data.intervals import Outcomes
from mgbdt.data.marginal import distribution, is_complete
from mgbdt.errors import DataError
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

ScaleName: TypeAlias = Literal["auto", "log", "identity"]

KNOT_SPACING = 0.3
"""In standard deviations. Closer knots would follow the sample's noise."""
LEAST_TIE = 0.01
"""A tied value with this share of the probability is a step in every curve."""


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """A piecewise-linear map of values, or of their logs, which goes on straight past its knots.

    A tied value has two knots, so the score jumps there.
    """

    values: HostArray
    scores: HostArray
    is_log: bool = False

    @classmethod
    def fit(cls, name: ScaleName, outcomes: Outcomes, weights: HostArray) -> "ScoreMap":
        if name == "auto":
            return normal_scores(outcomes.bounds, weights, outcomes.entry)
        ends = outcomes.bounds[np.isfinite(outcomes.bounds)]
        if name == "log":
            if ends.min() < 0 or ends.max() == 0:
                raise DataError(f"scale='log' needs positive y, not {ends.min():g}. Use 'auto'.")
            ends = np.log(ends[ends > 0])
        spread = ends.std() or abs(ends[0]) or 1.0
        values = np.array([ends.min(), ends.max() + spread])
        return cls(values, (values - ends.mean()) / spread, name == "log")

    def encode(self, values: HostArray) -> HostArray:
        if self.is_log:
            with np.errstate(divide="ignore"):
                values = np.log(np.maximum(values, 0))
        return _extended(values, self.values, self.scores)

    def encode_bounds(self, bounds: HostArray) -> HostArray:
        """An exact value at a jump becomes the whole interval of scores that is jumped."""
        scores, jumps = self.encode(bounds), np.flatnonzero(np.diff(self.values) == 0)
        is_tied = (bounds[:, 0] == bounds[:, 1]) & np.isin(bounds[:, 0], self.values[jumps])
        scores[is_tied, 0] = self.scores[self.values.searchsorted(bounds[is_tied, 0])]
        if self.is_log:  # A zero is below the smallest positive value, by an unknown amount.
            scores[bounds[:, 1] <= 0, 1] = self.scores[0]
        return scores

    def decode(self, scores: HostArray) -> HostArray:
        values = _extended(scores, self.scores, self.values)
        return np.exp(np.minimum(values, 700)) if self.is_log else values

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        shape = (max(len(state["values"]), 2),)
        knots = [checked_array(state[name], shape, np.float64) for name in ("values", "scores")]
        rises, tips = np.diff(knots), [0, -1]
        if (rises[0] < 0).any() or (rises[1] <= 0).any() or not rises[0, tips].all():
            raise ValueError("a scale's knots don't rise")
        return cls(knots[0], knots[1], bool(state["is_log"]))


def normal_scores(
    bounds: HostArray, weights: HostArray, entry: HostArray | None = None
) -> ScoreMap:
    """Sends each value to the normal quantile of the estimated chance of being at most it."""
    edges, below = distribution(bounds, weights, entry)
    if is_complete(bounds, below):  # The few rows that outlast the last event are no plateau.
        n_edges = 1 + below.searchsorted(below[-1] - 1e-9)
        edges, below = edges[:n_edges], below[:n_edges]
    steps, few = np.diff(below, prepend=0), 2.5 * weights.min()

    def weight_at_edges(ends: HostArray) -> HostArray:
        is_edge = np.isin(ends, edges)
        return np.bincount(edges.searchsorted(ends[is_edge]), weights[is_edge], len(edges))

    lower, upper = bounds.T
    exact = weight_at_edges(np.where(lower == upper, upper, np.inf))
    is_tie = (steps >= LEAST_TIE) & (exact > few)
    # A tie has a knot on each side of its step. The end of many intervals has one on top, and any
    # other value one halfway up.
    is_shared_end, least = (exact == 0) & (weight_at_edges(upper) > few), 0.25 / len(weights)
    single = np.clip(below - steps / 2 * ~is_shared_end, least, 1 - least)
    pairs = np.column_stack([np.where(is_tie, below - steps, single), below]).clip(1e-6, 1 - 1e-6)
    is_knot = np.column_stack([below >= min(1e-9, below[-1]), is_tie]).ravel()
    values, chances = edges.repeat(2)[is_knot], np.maximum.accumulate(pairs.ravel()[is_knot])
    scores = ndtri(chances) + np.linspace(0, 1e-3, len(values))  # It rises along a plateau too.
    # Without exact values, the estimate is rougher, and its steps are mostly noise.
    slack = max(0.003, 0.3 / len(weights) ** 0.5 if exact.any() else 0.6 / len(weights) ** (1 / 3))
    kept = _thinned(values, scores, is_tie.repeat(2)[is_knot], slack)
    values, scores = values[kept], scores[kept]
    # Past each end, three more knots carry on at the slope of the last standard deviation.
    inner = np.interp([scores[0] + 1, scores[-1] - 1], scores, values)
    size = np.ptp(values) / 1000 or abs(values[0]) or 1.0
    (low, high), out = np.maximum(abs(inner - values[[0, -1]]), size), np.arange(1, 4) / 3
    return ScoreMap(
        np.concatenate([values[0] - low * out[::-1], values, values[-1] + high * out]),
        np.concatenate([scores[0] - out[::-1], scores, scores[-1] + out]),
    )


def _thinned(values: HostArray, scores: HostArray, needed: HostArray, slack: float) -> HostArray:
    """Which knots to keep: evenly spaced ones, and then more until no chance is off by `slack`."""
    wanted = np.linspace(scores[0], scores[-1], 2 + int(np.ptp(scores) / KNOT_SPACING))
    kept = needed.copy()
    kept[scores.searchsorted(wanted[:-1])] = kept[-1] = True
    while True:
        misses = abs(ndtr(np.interp(values, values[kept], scores[kept])) - ndtr(scores)) * ~kept
        if misses.max() <= slack:
            return kept
        kept[misses.argmax()] = True


def _extended(points: HostArray, knots: HostArray, heights: HostArray) -> HostArray:
    """Interpolates, and carries on at the slope of the outer few knots."""
    inner = min(3, len(knots) - 1)
    low = (heights[inner] - heights[0]) / (knots[inner] - knots[0])
    high = (heights[-1] - heights[-1 - inner]) / (knots[-1] - knots[-1 - inner])
    beyond = low * np.minimum(points - knots[0], 0) + high * np.maximum(points - knots[-1], 0)
    return np.asarray(np.interp(points, knots, heights) + beyond)

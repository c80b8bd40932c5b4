"""`Support`: the range of targets that the training data can speak for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mgbdt.data.intervals import Outcomes
from mgbdt.data.marginal import distribution, is_complete
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

KEPT = 1e-6
"""How much of a held quantile's excess over the horizon is left, so that rows keep their order."""
MAX_TIMES = 1000


@dataclass(frozen=True, eq=False)
class Support:
    """Says what is predicted below and above the training targets."""

    floor: float
    """Zero if nothing in training was, or had to be, negative."""
    horizon: float
    """The end of follow-up, unless predictions are extrapolated."""
    constant: float
    """The only value in training, or NaN."""
    holds: bool
    """A quantile past the horizon is held there, instead of being infinite."""
    times: HostArray
    """At most `MAX_TIMES` that span the training bounds, each from `FEWEST_ROWS` or more."""

    @classmethod
    def fit(cls, outcomes: Outcomes, weights: HostArray, extrapolate: bool | None) -> Self:
        bounds, (lower, upper) = outcomes.bounds, outcomes.bounds.T
        ends = np.unique(bounds[np.isfinite(bounds)])
        is_positive = ends[0] >= 0 and (upper[lower == -np.inf] > 0).all()
        holds = extrapolate is False
        if extrapolate is None:
            below = distribution(bounds, weights, outcomes.entry)[1]
            extrapolate = is_complete(bounds, below) or outcomes.is_capped or upper.max() < np.inf
        return cls(
            0.0 if is_positive else -np.inf,
            np.inf if extrapolate else float(ends[-1]),
            float(ends[0]) if (bounds == ends[0]).all() else np.nan,
            holds,
            _pooled_times(np.append(lower, upper[upper > lower])),
        )

    def confine(self, quantiles: HostArray) -> HostArray:
        if not np.isnan(self.constant):
            return np.full(quantiles.shape, self.constant)
        within = np.clip(quantiles, self.floor, self.horizon)
        if not self.holds:
            return np.where(quantiles > self.horizon, np.inf, within)
        size = abs(self.horizon) or 1.0
        return np.asarray(within + KEPT * size * np.log1p(np.maximum(quantiles - within, 0) / size))

    def survival(self, chances: HostArray, times: HostArray) -> HostArray:
        if not np.isnan(self.constant):
            return np.broadcast_to(1.0 * (times < self.constant), chances.shape).copy()
        return np.where(times < self.floor, 1.0, np.where(times > self.horizon, np.nan, chances))

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        floor, horizon, constant = (float(state[name]) for name in ("floor", "horizon", "constant"))
        is_range = floor in (0, -np.inf) and floor <= horizon and horizon > -np.inf
        if not is_range or np.isinf(constant) or (state["holds"] and np.isinf(horizon)):
            raise ValueError("the target's range is empty")
        times = checked_array(state["times"], (max(len(state["times"]), 1),), np.float64)
        return cls(floor, horizon, constant, bool(state["holds"]), times)


def _pooled_times(bounds: HostArray) -> HostArray:
    """Means of runs of neighbouring values, as a model file mustn't list the training labels.

    A value that enough rows share stays as it is.
    """
    values, counts = np.unique(bounds[np.isfinite(bounds)], return_counts=True)
    times, first, held = [], 0, 0
    for at, count in enumerate(counts.tolist()):
        held += count
        if held >= FEWEST_ROWS:
            run = slice(first, at + 1)
            is_shared = count >= FEWEST_ROWS
            times.append(values[at] if is_shared else np.average(values[run], weights=counts[run]))
            first, held = at + 1, 0
    times = times or [np.average(values, weights=counts)]
    return np.unique(np.quantile(times, np.linspace(0, 1, MAX_TIMES), method="nearest"))

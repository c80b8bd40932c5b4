"""`Support`: the range of targets that the training data can speak for."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mgbdt.types import HostArray, State

KEPT = 1e-6
"""How much of a prediction's excess over a limit is left, so that rows keep their order."""


@dataclass(frozen=True)
class Support:
    floor: float
    """Zero if nothing in training was, or had to be, negative."""
    horizon: float
    """The end of follow-up, unless predictions are extrapolated."""
    constant: float
    """The only value in training, or NaN."""

    @classmethod
    def fit(cls, bounds: HostArray, extrapolate: bool | None) -> Self:
        lower, upper = bounds.T
        ends = bounds[np.isfinite(bounds)]
        is_positive = ends.min() >= 0 and (upper[lower == -np.inf] > 0).all()
        if extrapolate is None:
            # Under one cap, the values past it are what is asked for.
            extrapolate = not (np.isfinite(lower) & (lower < ends.max()) & (upper == np.inf)).any()
        return cls(
            0.0 if is_positive else -np.inf,
            np.inf if extrapolate else float(ends.max()),
            float(ends[0]) if (bounds == ends[0]).all() else np.nan,
        )

    def unbounded(self) -> Self:
        return replace(self, horizon=np.inf)

    def confine(self, values: HostArray) -> HostArray:
        if not np.isnan(self.constant):
            return np.full(values.shape, self.constant)
        within = np.clip(values, self.floor, self.horizon)
        if np.isinf(self.horizon):
            return np.asarray(within)
        size = abs(self.horizon) or 1.0
        return np.asarray(within + KEPT * size * np.log1p(np.maximum(values - within, 0) / size))

    def survival(self, chances: HostArray, times: HostArray) -> HostArray:
        if not np.isnan(self.constant):
            return np.broadcast_to(1.0 * (times < self.constant), chances.shape).copy()
        return np.where(times < self.floor, 1.0, chances)

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        support = cls(**{name: float(value) for name, value in state.items()})
        is_range = support.floor in (0, -np.inf) and support.floor <= support.horizon
        if not is_range or support.horizon == -np.inf or np.isinf(support.constant):
            raise ValueError("the target's range is empty")
        return support

"""Scale columns of numbers, so that a model needn't care about their units."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mgbdt.data.tables.blurring import coarsen
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

Measure = Literal["moments", "medians", "size"]
"""With `"size"`, a column is divided by its mean, and nothing is subtracted."""
_BLOCK_CELLS = 2**16


class Profile(NamedTuple):
    """A summary of a column's values that aren't NaN and have weight. It is zeros if none do."""

    low: float = 0.0
    high: float = 0.0
    weight: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    median: float = 0.0
    typical: float = 0.0
    """The median distance from the median, among the values that differ from it."""


def profile_columns(values: HostArray, weights: HostArray | None) -> list[Profile]:
    weights = np.ones(len(values)) if weights is None else weights
    return [_profile(column.astype(np.float64), weights) for column in values.T]


def quantile_knots(
    ordered: HostArray, levels: HostArray, outwards: bool = False
) -> tuple[HostArray, HostArray]:
    """Quantiles of a sorted column without NaN, and each one's rank from 0 to 1.

    They are rounded by `coarsen`, so that a model file holds no single row's value.
    """
    knots = coarsen(ordered[(levels * (len(ordered) - 1) + 0.5).astype(np.intp)], ordered, outwards)
    ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")
    return knots, ranks / (2 * len(ordered))


@dataclass(frozen=True)
class Scaling:
    """Numbers as their distance from a centre, in units of their spread. NaN stays NaN."""

    centre: HostArray
    spread: HostArray
    """Zero for a constant column, which then comes back exactly."""

    @classmethod
    def of(cls, profiles: list[Profile], by: Measure = "moments") -> "Scaling":
        return cls(*np.array([_centre_and_spread(each, by) for each in profiles]).T.copy())

    @property
    def unit(self) -> HostArray:
        """The spread; or for a constant column, the constant's size."""
        return np.where(self.spread > 0, self.spread, np.abs(self.centre) + (self.centre == 0))

    def encode(self, values: HostArray) -> HostArray:
        encoded, unit = np.empty(values.shape, np.float32), self.unit
        size = max(1, _BLOCK_CELLS // len(unit))
        for first in range(0, len(values), size):
            scaled = (values[first : first + size] - self.centre) / unit
            # Only a row outside the training rows can be this far out; its square must stay finite.
            encoded[first : first + size] = scaled.clip(-1e15, 1e15)
        return encoded

    def decode(self, scaled: HostArray) -> HostArray:
        values: HostArray = scaled * self.spread + self.centre
        return values

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> "Scaling":
        shape = (len(state["centre"]),)
        return cls(*(checked_array(state[key], shape, np.float64) for key in ("centre", "spread")))


def _profile(values: HostArray, weights: HostArray) -> Profile:
    counted = ~np.isnan(values) & (weights > 0)
    if not counted.all():
        values, weights = values[counted], weights[counted]
    if len(values) == 0:
        return Profile()
    low, high, weight = float(values.min()), float(values.max()), float(weights.sum())
    if low == high:
        return Profile(low, high, weight, mean=low, median=low)
    size = max(-low, high)  # Squares of 1e200 would overflow.
    values = values / size
    mean, median = np.average(values, weights=weights), np.median(values)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    typical = np.median(np.abs(values - median)[values != median])
    return Profile(low, high, weight, *(float(x) * size for x in (mean, spread, median, typical)))


def _centre_and_spread(column: Profile, by: Measure) -> tuple[float, float]:
    if column.low == column.high:
        return column.low, 0.0
    if by == "size":
        return 0.0, column.mean
    if by == "medians":
        return column.median, column.typical
    # Around a mean that one outlier has dragged away, float32 couldn't tell the others apart.
    is_dragged = abs(column.mean - column.median) >= 1000 * column.typical
    return column.median if is_dragged else column.mean, column.spread

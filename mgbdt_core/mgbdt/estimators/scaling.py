"""Standardise numeric targets, so that a model needn't care about their units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mgbdt.runtime import parallel_map, row_ranges
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

Measure = Literal["moments", "medians", "size"]
"""By size, nothing is subtracted, and the mean becomes 1."""
_BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Scaling:
    """Numbers as their distance from a centre, in units of their spread. NaN stays NaN."""

    centre: HostArray
    spread: HostArray
    """Zero for a constant column, which then comes back exactly."""

    @classmethod
    def fit(
        cls, values: HostArray, weights: HostArray | None, by: Measure = "moments"
    ) -> "Scaling":
        weights = np.ones(len(values)) if weights is None else weights

        def measure(span: tuple[int, int]) -> list[tuple[float, float]]:
            columns = values.T[slice(*span)]
            return [_moments(column.astype(np.float64), weights, by) for column in columns]

        return cls(*np.vstack(parallel_map(measure, row_ranges(*values.T.shape))).T.copy())

    def encode(self, values: HostArray) -> HostArray:
        encoded, unit = (
            np.empty(values.shape, np.float32),
            np.where(self.spread > 0, self.spread, 1),
        )
        size = max(1, _BLOCK_CELLS // len(unit))

        def fill(first: int) -> None:
            scaled = (values[first : first + size] - self.centre) / unit
            # Only a row outside the training rows can be this far out; its square must stay finite.
            encoded[first : first + size] = scaled.clip(-1e15, 1e15)

        parallel_map(fill, range(0, len(values), size))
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


def _moments(values: HostArray, weights: HostArray, by: Measure) -> tuple[float, float]:
    counted = ~np.isnan(values) & (weights > 0)
    values, weights = values[counted], weights[counted]
    if len(values) == 0 or values.min() == values.max():
        return (float(values[0]) if len(values) else 0.0), 0.0
    size = np.abs(values).max()  # Squares of 1e200 would overflow.
    values = values / size
    mean, median = np.average(values, weights=weights), np.median(values)
    if by == "size":
        return 0.0, float(mean * size)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    typical = np.median(np.abs(values - median)[values != median])
    if by == "medians":
        return float(median * size), float(typical * size)
    # Around a mean that one outlier has dragged away, float32 couldn't tell the others apart.
    centre = mean if abs(mean - median) < 1000 * typical else median
    return float(centre * size), float(spread * size)

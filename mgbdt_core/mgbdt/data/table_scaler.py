"""`TableScaler`: a user's table as a matrix that suits random thresholds and distances alike."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mgbdt.data.notes import Notes
from mgbdt.data.scaling import quantile_knots
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.tables.sources import read_table
from mgbdt.runtime.memory import require_memory
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

LEVELS = np.sort([*np.linspace(0, 1, 17), 0.005, 0.02, 0.98, 0.995])
"""The quantiles at which a column is bent."""
MAX_LEVELS = 64
REACH = 3.0
"""Past this many spreads from the centre, a bent value keeps its order but hardly moves."""


@dataclass(frozen=True, eq=False)
class TableScaler:
    """Indicators for categories and missing values, and numbers with about unit spread."""

    one_hot: OneHot
    knots: HostArray
    """Shape (columns, knots): some quantiles of each column."""
    heights: HostArray
    """What each knot becomes."""
    has_gaps: HostArray
    notes: Notes = field(default_factory=Notes)
    """What `summary()` says of the fit that this scaler is part of."""

    @classmethod
    def fit(cls, schema: Schema, matrix: HostArray, bend: bool) -> Self:
        """`bend` evens out skewed columns. Without it they are only shifted and scaled."""
        one_hot = OneHot(schema, MAX_LEVELS)
        require_memory(24 * len(matrix) * one_hot.width, "This table", "Use fewer rows or columns.")
        encoded = one_hot.encode(matrix)
        knots, heights = np.stack([_knots(column, bend) for column in encoded.T], axis=1)
        knots[one_hot.is_indicator] = heights[one_hot.is_indicator] = np.linspace(0, 1, len(LEVELS))
        heights[one_hot.is_indicator] *= 2
        return cls(one_hot, knots, heights, np.isnan(encoded).sum(axis=0) > 0)

    @property
    def width(self) -> int:
        return self.one_hot.width + int(self.has_gaps.sum())

    def read(self, X: Any) -> HostArray:
        return self.encode(self.one_hot.schema.read(read_table(X)))

    def encode(self, matrix: HostArray) -> HostArray:
        """Finite float32."""
        encoded = self.one_hot.encode(matrix)
        gaps = np.isnan(encoded)
        features = np.empty((len(matrix), self.width), np.float32)
        for at, (knots, heights) in enumerate(zip(self.knots, self.heights, strict=True)):
            features[:, at] = np.where(gaps[:, at], 0, np.interp(encoded[:, at], knots, heights))
        features[:, self.one_hot.width :] = gaps[:, self.has_gaps]
        return features

    def state(self) -> State:
        arrays = {"knots": self.knots, "heights": self.heights, "has_gaps": self.has_gaps}
        return {"schema": self.one_hot.schema.state(), **arrays, "notes": self.notes.model_dump()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        one_hot = OneHot(Schema.from_state(state["schema"]), MAX_LEVELS)
        knots, heights = (
            checked_array(state[name], (one_hot.width, len(LEVELS)), np.float64)
            for name in ("knots", "heights")
        )
        if (np.diff(knots) < 0).any():
            raise ValueError("a column's knots are out of order")
        has_gaps = checked_array(state["has_gaps"], knots.shape[:1], bool)
        return cls(one_hot, knots, heights, has_gaps, Notes(**state["notes"]))


def _knots(column: HostArray, bend: bool) -> HostArray:
    """The knots and heights of a rising map. A bent one averages ranks and z-scores."""
    values = np.sort(column[np.isfinite(column)]).astype(np.float64)
    if len(values) == 0 or values[0] == values[-1]:
        return np.zeros((2, len(LEVELS)))
    knots, ranks = quantile_knots(values, LEVELS, outwards=True)
    core = values.clip(knots[1], knots[-2]) if knots[1] < knots[-2] else values
    distances = (knots - core.mean()) / core.std()
    if not bend:
        return np.stack([knots, distances.clip(-1e30, 1e30)])
    heights = distances.clip(-REACH, REACH) + np.sqrt(12) * ranks
    mapped = np.interp(values, knots, heights)
    return np.stack([knots, (heights - mapped.mean()) / mapped.std()])

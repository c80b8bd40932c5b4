"""Rising maps that make censored values about normal."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import ndtri

from mgbdt.errors import DataError
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

ScaleName: TypeAlias = Literal["auto", "log", "identity"]

N_CELLS = 400
KNOT_SPACING = 0.3
"""In standard deviations. Closer knots would follow the sample's noise."""


@dataclass(frozen=True, eq=False)
class Scale:
    """Piecewise linear, in the values or in their logs, and straight beyond its knots."""

    values: HostArray
    scores: HostArray
    is_log: bool = False

    @classmethod
    def fit(cls, name: ScaleName, bounds: HostArray, weights: HostArray) -> "Scale":
        if name == "auto":
            return normal_scores(bounds, weights)
        ends = bounds[np.isfinite(bounds)]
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
        scores = self.encode(bounds)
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
        if (np.diff(knots) <= 0).any():
            raise ValueError("a scale's knots don't rise")
        return cls(knots[0], knots[1], bool(state["is_log"]))


def normal_scores(bounds: HostArray, weights: HostArray) -> Scale:
    """Sends each value to the normal quantile of its estimated rank."""
    edges, below = distribution(bounds, weights)
    if len(edges) == 1:
        return Scale(edges[0] + np.array([0, abs(edges[0]) or 1]), np.array([0.0, 1.0]))
    least = 0.25 / len(weights)
    scores = ndtri(np.clip((below + np.append(0, below[:-1])) / 2, least, 1 - least))
    scores += 0.02 * np.linspace(-1, 1, len(edges))  # Keeps it rising where no event fell.
    wanted = np.linspace(scores[0], scores[-1], 2 + int(np.ptp(scores) / KNOT_SPACING))
    kept = np.unique(np.append(scores.searchsorted(wanted[:-1]), len(edges) - 1))
    return Scale(edges[kept], scores[kept])


def distribution(bounds: HostArray, weights: HostArray) -> tuple[HostArray, HostArray]:
    """Turnbull's estimate on a grid: some values, and the probability of being at most each.

    For right-censored rows this is Kaplan and Meier's.
    """
    levels = np.linspace(0, 1, N_CELLS)
    edges = np.unique(np.quantile(bounds[np.isfinite(bounds)], levels, method="nearest"))
    # Cell k is (edges[k - 1], edges[k]], and a row may lie in cells `first` to `last`.
    last = edges.searchsorted(bounds[:, 1])
    first = np.minimum(edges.searchsorted(bounds[:, 0], "right"), last)
    n_cells = len(edges) + 1
    spans, span_of_row = np.unique(first * n_cells + last, return_inverse=True)
    (first, last), shares = (
        divmod(spans, n_cells),
        np.bincount(span_of_row, weights / weights.sum()),
    )
    mass = np.full(n_cells, 1 / n_cells)
    for _ in range(1000):
        total = np.append(0, mass.cumsum())
        pull = shares / np.maximum(total[last + 1] - total[first], 1e-12)
        steps = np.bincount(first, pull, n_cells + 1) - np.bincount(last + 1, pull, n_cells + 1)
        before, mass = mass, mass * np.maximum(steps.cumsum()[:-1], 0)
        if abs(mass - before).sum() < 1e-5:
            break
    return edges, mass.cumsum()[:-1] / mass.sum()


def _extended(points: HostArray, knots: HostArray, heights: HostArray) -> HostArray:
    """Interpolates, and carries on at the slope of the outer few knots."""
    inner = min(3, len(knots) - 1)
    low = (heights[inner] - heights[0]) / (knots[inner] - knots[0])
    high = (heights[-1] - heights[-1 - inner]) / (knots[-1] - knots[-1 - inner])
    beyond = low * np.minimum(points - knots[0], 0) + high * np.maximum(points - knots[-1], 0)
    return np.asarray(np.interp(points, knots, heights) + beyond)

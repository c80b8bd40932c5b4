"""Turn raw table columns into smooth, bounded inputs for a dense block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgbdt.data.scaling import quantile_knots
from mgbdt.interfaces import Graph, Value
from mgbdt.runtime import kernel
from mgbdt.runtime.jit import read_only
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

LEVELS = np.array([0, 0.004, 0.012, *np.linspace(0, 1, 28)[1:-1], 0.988, 0.996, 1])
"""The quantiles at which the curves bend. The kernel's search needs 32 of them."""
MAX_SAMPLE = 20_000
_HUGE = 1e30
MIN_RAMPS = 4
_GRID = 2.0**-12
"""Heights on this grid subtract exactly, so that no rounding makes a rising curve dip."""


@dataclass(frozen=True)
class Curves:
    """Each feature is a piecewise-linear function of one column, flat past its training range."""

    knots: HostArray
    """Shape (columns, 32)."""
    sources: HostArray
    """Each feature's column, in ascending order."""
    heights: HostArray
    """Shape (features, 33): the value at each knot, and then that of a missing value."""

    @classmethod
    def fit(cls, table: HostArray, waves: int, signs: Sequence[int] = ()) -> "Curves":
        """Each column gives a blend of its rank and its softly clipped z-score. One with many
        values adds `waves` cosines of its rank, and one with missing values adds a flag.

        A column with a sign has ramps in place of cosines, so all its features rise with it.
        """
        sample = np.sort(table[:: -(-len(table) // MAX_SAMPLE)].T.clip(-_HUGE, _HUGE), axis=1)
        knots, ranks, scores = map(np.array, zip(*map(_summarise, sample), strict=True))
        n_distinct = 1 + np.count_nonzero(np.diff(knots, axis=1), axis=1)

        main = scores / np.sqrt(1 + (scores / 3) ** 2) + 3.5 * ranks
        shares = np.gradient(LEVELS) / np.gradient(LEVELS).sum()
        main -= (main @ shares)[:, None]
        # A rare indicator would be huge in units of its spread, so it keeps a range of 1.
        size = np.where(n_distinct > 2, np.sqrt(main**2 @ shares), np.ptp(main, axis=1))
        parts = [(np.arange(len(knots)), main / np.where(size > 1e-9, size, np.inf)[:, None], 0)]
        is_signed = np.array(signs, np.bool_) if signs else np.zeros(len(knots), np.bool_)
        n_ramps = max(waves, MIN_RAMPS)
        for ramp in range(n_ramps):
            columns = np.flatnonzero(is_signed & (n_distinct > 2))
            parts.append((columns, (n_ramps * ranks[columns] - ramp).clip(0, 1) - 0.5, 0))
        for wave in range(waves):
            columns = np.flatnonzero(~is_signed & (n_distinct > 2 + wave))
            cosine = np.cos(np.pi * (wave + 2) * ranks[columns])
            parts.append((columns, 0.35 * cosine / np.sqrt(1 + wave), 0))
        gappy = np.flatnonzero(np.isnan(sample[:, -1]))
        parts.append((gappy, np.zeros((len(gappy), len(LEVELS))), 1))

        sources = np.concatenate([columns for columns, _, _ in parts])
        heights = np.concatenate([np.insert(at, len(LEVELS), gap, axis=1) for _, at, gap in parts])
        rising = np.maximum.accumulate(heights[is_signed[sources], :-1], axis=1)
        heights[is_signed[sources], :-1] = np.rint(rising / _GRID) * _GRID
        order = np.argsort(sources, kind="stable")
        return cls(knots, sources[order], heights[order].astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.sources)

    def signs(self, by_column: Sequence[int]) -> tuple[int, ...]:
        """Each feature's sign. A flag is free, as it is the same for all numbers."""
        return tuple(np.where(self.heights[:, -1], 0, np.array(by_column)[self.sources]).tolist())

    def apply(self, table: HostArray) -> HostArray:
        return _interpolate(read_only(table), self.knots, self.sources, self.heights)

    def export(self, graph: Graph, table: Value) -> Value:
        """`_interpolate`, with the same roundings."""
        n_knots = len(LEVELS)
        low = graph.search(list(self.knots[:, 1:]), table)
        place = low + np.arange(len(self.knots)) * n_knots
        spans = np.diff(self.knots, append=self.knots[:, -1:])
        start, span = (graph.look_up(each.ravel(), place) for each in (self.knots, spans))
        within = graph.op("And", span > 0, table > start)
        share = graph.op("Where", within, (table - start) / span, 0).take(self.sources)
        low = graph.op("Where", graph.op("IsNaN", table), n_knots, low)
        place = low.take(self.sources) + np.arange(self.width) * (n_knots + 1)
        rises = np.pad(np.diff(self.heights[:, :n_knots]), [(0, 0), (0, 2)])
        below, rise = (graph.look_up(each.ravel(), place) for each in (self.heights, rises))
        return below + share * rise

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> "Curves":
        width = len(state["sources"])
        sources = checked_array(state["sources"], (width,), np.int64)
        if sources.min() < 0 or sources.max() >= n_columns:
            raise ValueError("a curve reads a column that doesn't exist")
        knots = checked_array(state["knots"], (n_columns, len(LEVELS)))
        return cls(knots, sources, checked_array(state["heights"], (width, len(LEVELS) + 1)))


def _summarise(column: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """A sorted column's knots, and each knot's rank and z-score."""
    known = column[~np.isnan(column)]
    knots, ranks = quantile_knots(known if len(known) else np.zeros(1, column.dtype), LEVELS)
    finite = known[np.abs(known) < _HUGE / 2].astype(np.float64)
    mean, spread = (finite.mean(), finite.std()) if len(finite) else (0, 0)
    return knots, ranks, (knots.astype(np.float64) - mean) / max(spread, 1e-30)


def _interpolate_plainly(
    table: HostArray, knots: HostArray, sources: HostArray, heights: HostArray
) -> HostArray:
    columns, features = np.arange(len(knots)), np.arange(len(sources))
    low = np.count_nonzero(knots[:, 1:] <= table[:, :, None], axis=2)
    high = np.minimum(low + 1, len(LEVELS) - 1)
    start, span = knots[columns, low], knots[columns, high] - knots[columns, low]
    share = np.where((span > 0) & (table > start), (table - start) / span, 0)
    low[np.isnan(table)] = high[np.isnan(table)] = len(LEVELS)
    below, above = heights[features, low[:, sources]], heights[features, high[:, sources]]
    return np.ascontiguousarray(below + share[:, sources] * (above - below))


@with_stand_in(_interpolate_plainly)
def _interpolate(
    table: HostArray, knots: HostArray, sources: HostArray, heights: HostArray
) -> HostArray:
    features = np.empty((len(table), len(sources)), np.float32)
    _fill(table, knots, sources, heights, features)
    return features


@kernel
def _fill(
    table: HostArray, knots: HostArray, sources: HostArray, heights: HostArray, features: HostArray
) -> None:
    for row in range(len(table)):
        column, low, high, share = -1, 0, 0, np.float32(0)
        for feature in range(len(sources)):
            if sources[feature] != column:
                column = sources[feature]
                value, low = table[row, column], 0
                for stride in (16, 8, 4, 2, 1):
                    low += stride * (knots[column, np.uint64(low + stride)] <= value)
                high = min(low + 1, 31)
                start, span = knots[column, low], knots[column, high] - knots[column, low]
                share = (value - start) / span if span > 0 and value > start else np.float32(0)
                if np.isnan(value):
                    low = high = 32
            below = heights[feature, np.uint64(low)]
            features[row, feature] = below + share * (heights[feature, np.uint64(high)] - below)

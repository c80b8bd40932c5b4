"""`Pool`: one statistic of a row's events. `Pooling` computes many of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mgbdt.interfaces import History, Relation
from mgbdt.types import HostArray
from mgbdt_plugins.layers.history import kernels

MINUTE, HOUR, DAY = 6e7, 3.6e9, 8.64e10
SEASONS = {
    "hour of the day": (HOUR, 24),
    "day of the week": (DAY, 7),
    "hour of the week": (HOUR, 168),
    "month of the year": (30.436875 * DAY, 12),
}
"""The length of each one's steps, and how many make a cycle."""


class Pool(NamedTuple):
    statistic: Literal["sum", "mean", "least", "greatest", "spread", "value", "age", "gap", "first"]
    span: Literal["all", "events", "time", "decay"] = "all"
    size: float = 0.0
    """The number of latest events, the length of a window, or the half-life of a decay."""
    column: int = -1
    """Among the relation's. With -1, each event counts as 1."""
    level: int = -1
    """With a category's code, an event counts as 1 if it has that category, and otherwise as 0."""
    same: int | str | None = None
    """Pool only the events that match the row in this column, or in this one of `SEASONS`."""

    def fits(self, relation: Relation) -> bool:
        """Whether it reads only what the relation has."""
        if not -1 <= self.column < len(relation.columns):
            return False
        n_levels = len(relation.columns[self.column].levels) if self.column >= 0 else 0
        seasons = SEASONS if relation.has_dates else ()
        least = {"all": 0, "events": 1}.get(self.span, 1e-300)
        return (
            -1 <= self.level < n_levels
            and self.same in (None, *relation.shared, *seasons)
            and least <= self.size < (2**31 if self.span == "events" else np.inf)
        )


class Pooling:
    """Some pools of one related table, as the kernel's steps."""

    def __init__(self, pools: Sequence[Pool], has_dates: bool) -> None:
        self.width, by_view = len(pools), defaultdict(list)
        for output, each in sorted(enumerate(pools), key=lambda pair: _turn(pair[1])):
            by_view[each.same].append((output, each))
        self._views = {same: _steps(own, has_dates) for same, own in by_view.items()}

    def __call__(self, history: History) -> HostArray:
        """Of shape (rows, pools)."""
        out = np.empty((len(history.now), self.width), np.float32)
        for same, (columns, steps, sizes) in self._views.items():
            view = history if same is None else matching(history, same)
            run(view, view.read(columns), steps, sizes, out)
        return out


def run(history: History, values: Any, steps: HostArray, sizes: HostArray, out: HostArray) -> None:
    rows = history.starts, history.stops, history.now, history.starts.argsort()
    totals = np.zeros((kernels.N_TOTALS, (history.stops - history.starts).max(initial=0) + 1))
    kernels.pool(history.times, values, rows, steps, sizes, history.relation.delay, totals, out)


def matching(history: History, same: int | str) -> History:
    """The events that match each row in a shared column or a season."""
    if isinstance(same, str):
        return history.matching(_season(history.now, same), _season(history.times, same))
    return history.matching_column(same)


def _season(times: HostArray, name: str) -> HostArray:
    step, count = SEASONS[name]
    if step > DAY:
        return times.astype(np.int64).view("M8[us]").astype("M8[M]").view(np.int64) % count
    return times.astype(np.int64) // int(step) % count


def _turn(pool: Pool) -> tuple[float, int, int]:
    """Pools that share their running totals come together."""
    return pool.size if pool.span == "decay" else 0, pool.column, pool.level


def _steps(pools: list[tuple[int, Pool]], has_dates: bool) -> tuple[list[int], Any, Any]:
    columns = sorted({each.column for _, each in pools} - {-1})
    place, steps, sizes = {column: at for at, column in enumerate([-1, *columns], -1)}, [], []
    for output, each in pools:
        kinds = kernels.STATISTICS.index(each.statistic), kernels.SPANS.index(each.span)
        steps.append((*kinds, place[each.column], each.level, output))
        is_days = has_dates and each.statistic in ("age", "gap", "first")
        sizes.append((each.size, DAY if is_days else 1.0))
    return columns, np.array(steps, np.intp), np.array(sizes, np.float64)

"""What is learned about one column, and how it is read and restored."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgbdt.data.tables import text
from mgbdt.data.tables.categories import LevelIndex, rank_levels
from mgbdt.data.tables.cells import EXACT_INTEGERS, Cells, Kind, Level
from mgbdt.data.tables.magnitudes import (
    UNSCALED,
    Scale,
    apply_scales,
    choose_scales,
    narrow,
    undo_scales,
)
from mgbdt.errors import DataError
from mgbdt.types import HostArray

MAX_LEVELS = 2**24
"""float32 holds every code below this."""

_HOLDS: dict[Kind, str] = {
    "number": "numbers",
    "boolean": "numbers",
    "date": "dates",
    "datetime": "dates",
    "duration": "durations",
    "time": "times of day",
    "text": "text",
}


@dataclass(frozen=True)
class Column:
    """One column of the training table. Dates, times and durations count in seconds."""

    name: str
    kind: Kind = "number"
    has_gaps: bool = False
    scale: Scale = UNSCALED
    is_categorical: bool = False
    levels: tuple[Level, ...] = ()
    time_zone: str | None = None

    @classmethod
    def learn(cls, name: str, cells: Cells, categorical: bool) -> "Column":
        scale = UNSCALED
        levels: tuple[Level, ...] = ()
        if categorical:
            levels = rank_levels(cells)
            if len(levels) > MAX_LEVELS:
                raise DataError(f"Column {name!r} has over {MAX_LEVELS:,} categories. Drop it.")
        else:
            (scale,) = choose_scales(_held(cells))
        return cls(name, cells.kind, cells.has_gaps, scale, categorical, levels, cells.time_zone)

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def codes(self, cells: Cells) -> HostArray:
        """Each row's category code; negative for a gap or an unseen category."""
        if _HOLDS.get(self.kind) == "dates":
            cells = self._as_in_training(cells)
        return self._index.codes(cells)

    def read(self, cells: Cells) -> HostArray:
        if self.is_categorical:
            codes = self.codes(cells)
            return np.where(codes < 0, np.nan, codes)
        if cells.kind == "empty" or (self.kind == "empty" and _HOLDS[cells.kind] != "numbers"):
            return cells.per_row(np.full(len(cells.values), np.nan))
        cells = self._as_in_training(cells)
        if self.scale == UNSCALED and cells.values.dtype.kind not in "Mm":
            return cells.per_row(narrow(cells.values))
        return cells.per_row(apply_scales(cells.values[:, None], np.array([self.scale]))[:, 0])

    def _as_in_training(self, cells: Cells) -> Cells:
        held = _HOLDS.get(self.kind, "numbers")
        if cells.kind == "text" and held in ("numbers", "dates"):
            cells = text.convert(cells, self.name, held)
        if _HOLDS.get(cells.kind, held) != held:
            raise DataError(
                f"Column {self.name!r} held {held} in training, but now holds "
                f"{_HOLDS[cells.kind]}. Convert it to {held}."
            )
        return cells

    def restore(self, stored: HostArray) -> HostArray:
        """The reverse of `read`. Gaps are NaN, NaT or None, as the array's type has them."""
        is_time = _HOLDS.get(self.kind) in ("dates", "durations", "times of day")
        if self.is_categorical:
            codes = np.rint(stored)
            codes = np.where((codes >= 0) & (codes < len(self.levels)), codes, -1).astype(np.intp)
            values = np.array([*self.levels, None], dtype=object)[codes]
            return self._times(0.0, values.astype(np.float64)) if is_time else values
        offset = self.scale.offset
        centred = undo_scales(stored[:, None], np.array([self.scale]))[:, 0]
        if is_time:
            return self._times(offset, centred)
        if self.kind == "boolean":
            return np.where(np.isnan(centred), np.array(None), centred >= 0.5)
        if EXACT_INTEGERS <= abs(offset) < 2**63 and (np.abs(centred) < 2**63 - abs(offset)).all():
            return np.rint(centred).astype(np.int64) + int(offset)
        return centred + offset

    def _times(self, offset: float, seconds: HostArray) -> HostArray:
        whole = np.floor(offset)
        ticks = np.rint((seconds + (offset - whole)) * 1e6)
        ticks = np.where(np.abs(ticks) < 2**62, ticks, np.nan)
        since: HostArray = ticks.astype("m8[us]") + np.timedelta64(int(whole), "s")
        if self.kind == "duration":
            return since
        moments: HostArray = np.datetime64(0, "us") + since
        if self.kind == "date":
            return (moments + np.timedelta64(12, "h")).astype("M8[D]").astype(object)
        if self.kind == "time":
            return np.array(list(map(_time_of_day, moments.tolist())), dtype=object)
        return moments


def _held(cells: Cells) -> HostArray:
    """The value of every row that has one, as a table of one column."""
    values = cells.values if cells.places is None else cells.values[cells.places[cells.places >= 0]]
    return values[:, None]


def _time_of_day(moment: Any) -> dt.time | None:
    return moment.time() if isinstance(moment, dt.datetime) else None

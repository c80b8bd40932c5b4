"""`Relation`: what a model keeps of a related table. It holds no event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mgbdt.data.related import Related
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.history import History, Log
from mgbdt.data.tables.saved import dump_column, load_column
from mgbdt.data.tables.sources import Table, open_table
from mgbdt.errors import DataError
from mgbdt.types import HostArray, State


@dataclass(frozen=True)
class Relation:
    """How a related table is joined to X and read.

    Attributes
    ----------
    name : str
    columns : tuple of Column
        Those that a layer may read. In a column of categories, code 0 stands for all the rare ones.
    shared : dict of int to int
        For each of those columns that X has too, its position in X.
    delay : float
        In the units of a `History`'s times.
    source : int
        What a `Feature` of the events as a whole, such as their count, names as its source. That of
        column `at` is `source + 1 + at`.
    """

    name: str
    keys: Mapping[int, str]
    """The table's key columns, by the positions of X's."""
    row_time: int | None = None
    time: Column | None = None
    delay: float = 0.0
    columns: tuple[Column, ...] = ()
    shared: Mapping[int, int] = field(default_factory=dict)
    source: int = 0
    unread: tuple[str, ...] = ()
    """Its other columns of dates, which may lie after a row's time."""

    @property
    def has_dates(self) -> bool:
        """Whether its times are dates, and not plain numbers."""
        return self.time is not None and self.time.holds_dates

    @property
    def credited(self) -> list[str]:
        """What explanations call its sources."""
        return [self.name, *(f"{self.name}.{column.name}" for column in self.columns)]

    def join(self, own: Table, columns: Sequence[Column], given: Any) -> History:
        """What each row of X may see of a table, which may come as a `Related`."""
        if isinstance(given, Related) and not self._is_declared_by(given):
            raise DataError(
                f"Related table {self.name!r} had another key, time or delay in training. Give the "
                "table alone, or fit again."
            )
        log = Log(self, open_events(self.name, given), own)
        n_rows, n_events = own.shape[0], log.table.shape[0]
        if self.time is None or self.row_time is None:
            now, events, times = np.zeros(n_rows), np.arange(n_events), np.zeros(n_events)
            stops = np.full(n_rows, n_events)
        else:
            now = _read_times(columns[self.row_time], own.cells(self.row_time), "X")
            times = _read_times(self.time, log.cells(self.time.name), repr(self.name))
            if np.float32 in (now.dtype, times.dtype):  # 0.7 is less as float32 than as float64.
                now, times = now.astype(np.float32), times.astype(np.float32)
            times = times[events := times.argsort(kind="stable")]
            stops = times.searchsorted(self._cutoffs(now))
            now, times = now.astype(np.float64, copy=False), times.astype(np.float64, copy=False)
        history = History(log, np.arange(n_rows), 0 * stops, stops, now, events, times)
        del events, times
        for position, name in self.keys.items():
            row_codes, codes = log.codes(position, name)
            if codes.max(initial=-1) < 0:
                log.refuse_respelled(position, name)
            codes = codes[history.events]
            history = history.matching(row_codes, codes)
        return history.seen()

    def _cutoffs(self, now: HostArray) -> HostArray:
        """A row sees the events before its cutoff."""
        if not self.delay or self.has_dates:
            return now - self.delay
        # A tie must stay unseen, though 0.8 - 0.1 rounds to more than 0.7.
        rounding = 2 * np.finfo(now.dtype).eps * (abs(now) + self.delay)
        return np.asarray(now - self.delay - rounding)

    def _is_declared_by(self, given: Related) -> bool:
        names = [*self.keys.values(), *([self.time.name] if self.time else [])]
        return [*given.keys.values(), *given.times.values()] == names and given.wait == self.delay

    def state(self) -> State:
        return vars(self) | {
            "keys": dict(self.keys),
            "time": self.time and dump_column(self.time, self.time.name),
            "columns": [dump_column(column, column.name) for column in self.columns],
            "shared": dict(self.shared),
        }

    @classmethod
    def from_state(cls, state: State, own: Sequence[Column]) -> "Relation":
        """The reverse of `state`, for a training table with these columns."""
        columns, time = tuple(map(load_column, state["columns"])), state["time"]
        loaded: State = {"columns": columns, "time": time and load_column(time)}
        loaded["unread"] = tuple(state["unread"])
        found = cls(**state | loaded)
        times = [] if found.row_time is None else [found.row_time]
        places = [*found.keys, *found.shared.values(), *times]
        if not (
            all(type(at) is int and 0 <= at < len(own) for at in places)
            and all(type(at) is int and 0 <= at < len(columns) for at in found.shared)
            and all(type(x) is str for x in (found.name, *found.keys.values(), *found.unread))
            and (found.time is None) == (found.row_time is None)
            and all(
                _is_time(x, found.has_dates) for x in (found.time, *(own[at] for at in times)) if x
            )
            and (type(found.delay), type(found.source)) == (float, int)
            and found.delay >= 0
        ):
            raise ValueError("a related table doesn't match the columns")
        return found


def _is_time(column: Column, has_dates: bool) -> bool:
    return not column.is_categorical and (
        column.holds_dates if has_dates else column.kind == "number"
    )


def open_events(name: str, given: Any) -> Table:
    table = given.table if isinstance(given, Related) else given
    if hasattr(type(table), "__dask_graph__"):
        raise DataError(f"Related table {name!r} is a Dask collection. Call .compute().")
    try:
        opened = open_table(table)
    except DataError as error:
        raise DataError(f"Can't read related table {name!r}: {error}") from None
    if opened.labels is None and opened.shape[0]:
        raise DataError(f"Related table {name!r} needs named columns. Give it as a data frame.")
    return opened


def _read_times(column: Column, cells: Cells, table: str) -> HostArray:
    """Numbers as they are, and dates as whole microseconds, which float64 adds exactly."""
    try:
        cells = column.as_in_training(cells)
    except DataError as error:
        raise DataError(f"In {table}: {error}") from None
    values = cells.values
    if values.dtype.kind == "M":
        values = values.astype("M8[us]", copy=False).view(np.int64)
    times = cells.per_row(values if values.dtype == np.float32 else values.astype(np.float64))
    if not (is_known := np.isfinite(times)).all():
        raise DataError(
            f"The time of {table}, column {column.name!r}, is missing or infinite at position "
            f"{is_known.argmin()}. Mend or drop such rows."
        )
    return times

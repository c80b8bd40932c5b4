"""`History`: for each row, the events of one related table that it may see."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.keys import are_comparable, describe_type, find_respelled, match_cells
from mgbdt.data.tables.sources import Table
from mgbdt.errors import DataError
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.data.tables.relation import Relation


@dataclass(frozen=True)
class Log:
    """A related table beside the rows of X. A column is read when it is first needed."""

    relation: "Relation"
    table: Table
    own: Table
    """X, with the training table's columns."""
    _values: dict[int, HostArray] = field(default_factory=dict)
    _own_values: dict[int, HostArray] = field(default_factory=dict)
    _codes: dict[tuple[int, str], tuple[HostArray, HostArray]] = field(default_factory=dict)

    def cells(self, name: str) -> Cells:
        try:
            position = self.table.names.index(name)
        except ValueError:
            if not self.table.shape[0]:  # An empty list of records has no columns.
                return Cells("empty", np.empty(0))
            raise DataError(
                f"Related table {self.relation.name!r} has no column {name!r}."
            ) from None
        return self.table.quick_cells(position)

    def values(self, at: int) -> HostArray:
        if at not in self._values:
            column = self.relation.columns[at]
            try:
                values = column.read(self.cells(column.name))
            except DataError as error:
                raise DataError(f"In {self.relation.name!r}: {error}") from None
            self._values[at] = values.astype(np.float32, copy=False)
        return self._values[at]

    def codes(self, position: int, name: str) -> tuple[HostArray, HostArray]:
        """For a column of X and one of the table: numbers that are equal where their values are."""
        own, other = self.own.cells(position), self.cells(name)
        if not are_comparable(own, other):
            raise DataError(
                f"Column {name!r} of related table {self.relation.name!r} holds "
                f"{describe_type(other)}, but the column of X that it must match holds "
                f"{describe_type(own)}. Give them one type."
            )
        return match_cells(own, other)

    def refuse_respelled(self, position: int, name: str) -> None:
        """For a key that matches nothing: new rows may have no events, but these would have."""
        if pair := find_respelled(self.own.cells(position), self.cells(name)):
            raise DataError(
                f"The key {name!r} of related table {self.relation.name!r} matches no row of X: X "
                f"has {pair[0]!r} where that table has {pair[1]!r}. Write both in the same way."
            )

    def shared_codes(self, at: int) -> tuple[HostArray, HostArray]:
        """The `codes` of one of the relation's shared columns."""
        pair = self.relation.shared[at], self.relation.columns[at].name
        if pair not in self._codes:
            self._codes[pair] = self.codes(*pair)
        return self._codes[pair]

    def compare(self, at: int, rows: HostArray, events: HostArray) -> HostArray:
        """In a shared column: whether each event has its row's category, or by how much its
        number is the greater."""
        column = self.relation.columns[at]
        if column.is_categorical:
            own, other = self.shared_codes(at)
            return np.asarray((own[rows] == other[events]) & (own[rows] >= 0))
        if at not in self._own_values:
            self._own_values[at] = column.read(self.own.cells(self.relation.shared[at]))
        with np.errstate(over="ignore"):
            return np.asarray(self.values(at)[events] - self._own_values[at][rows])


@dataclass(frozen=True)
class History:
    """The events of one related table that each row may see.

    Row `i` sees the events from `starts[i]` up to `stops[i]`, oldest first. Two rows' ranges either
    have the same start or don't overlap. Events with equal times keep the order of their table.
    Times are microseconds since 1970 in UTC, or the user's own numbers; or 0 in a table without.

    Attributes
    ----------
    starts, stops : ndarray of int, of shape (rows,)
    now : ndarray of shape (rows,)
        Each row's time.
    times : ndarray of shape (events,)
        Each event's time.
    """

    log: Log
    rows: HostArray
    """The positions of the rows in X."""
    starts: HostArray
    stops: HostArray
    now: HostArray
    events: HostArray
    """The positions of the events in their table."""
    times: HostArray

    @property
    def relation(self) -> "Relation":
        """The table's name, columns and delay."""
        return self.log.relation

    def read(self, columns: Sequence[int]) -> HostArray:
        """Some of the relation's columns as float32 numbers and codes: shape (columns, events)."""
        values = np.empty((len(columns), len(self.events)), np.float32)
        for at, row in zip(columns, values, strict=True):
            self.log.values(at).take(self.events, out=row, mode="clip")
        return values

    def take(self, rows: Any) -> "History":
        """The history of some of the rows."""
        own = self.rows[rows], self.starts[rows], self.stops[rows], self.now[rows]
        return History(self.log, *own, self.events, self.times)

    def seen(self) -> "History":
        """Without the events that no row sees."""
        if len(self.starts) == 1:
            span, first = slice(self.starts[0], self.stops[0]), self.starts
            ranges = first - first, self.stops - first
            return History(
                self.log, self.rows, *ranges, self.now, self.events[span], self.times[span]
            )
        changes = np.zeros(len(self.events) + 1, np.int32)
        np.add.at(changes, self.starts, 1)
        np.add.at(changes, self.stops, -1)
        kept = np.flatnonzero(changes.cumsum(out=changes))
        starts, stops = kept.searchsorted(self.starts), kept.searchsorted(self.stops)
        events, times = self.events[kept], self.times[kept]
        return replace(self, starts=starts, stops=stops, events=events, times=times)

    def matching(self, row_codes: HostArray, event_codes: HostArray) -> "History":
        """For each row, those of its events that have its code. A negative code matches nothing."""
        size = len(self.events) + 1
        places = np.flatnonzero(event_codes >= 0)
        # In the order of their codes and then their places, each row's events are again a range.
        ranks = event_codes[places].astype(np.int64, copy=False)
        ranks *= size
        ranks += places
        ranks.sort()
        first = row_codes.astype(np.int64) * size
        starts, stops = (
            ranks.searchsorted(first + self.starts),
            ranks.searchsorted(first + self.stops),
        )
        np.remainder(ranks, size, out=places)
        events, times = self.events[places], self.times[places]
        return History(self.log, self.rows, starts, stops, self.now, events, times)

    def matching_column(self, at: int) -> "History":
        """For each row, its events that have its value in one of the relation's shared columns."""
        row_codes, event_codes = self.log.shared_codes(at)
        return self.matching(row_codes[self.rows], event_codes[self.events])

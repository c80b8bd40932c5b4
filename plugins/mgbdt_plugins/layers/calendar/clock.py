"""Features derived from date columns: their local calendar, and the days between two of them.

The arithmetic is written once, for NumPy arrays and for the tensors of an exported graph.
"""

import datetime as dt
import re
import zoneinfo
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mgbdt.errors import DataError
from mgbdt.interfaces import Graph
from mgbdt.types import HostArray

DAY = 86400
_FARTHEST = 2.0**40
"""Seconds from 1970, which is about 35,000 years. Later and earlier times count as these."""
_ZONE_YEARS = (1900, 2100)
_OFFSET = re.compile(r"(?:(?:Etc/)?UTC)?([+-]\d\d:\d\d(?::\d\d)?)?")

# The days of a year that starts in March, so that a leap day moves no other.
_DATES = np.datetime64("1999-03-01") + np.arange(366)
_DAY_OF_MONTH = (_DATES - _DATES.astype("M8[M]")).astype(np.float64) + 1
_MONTH = _DATES.astype("M8[M]").astype(np.int64) % 12 + 1.0
_DAY_OF_YEAR = (np.arange(366.0) + 60) % 366 + 1
_YEAR_ANGLE = 2 * np.pi * _DAY_OF_YEAR / 366
_DAY_ANGLE = 2 * np.pi * np.arange(96) / 96


class Arithmetic(NamedTuple):
    """What the calendar needs beyond + - * /, on float64 columns. By default, NumPy's."""

    floor: Callable[..., Any] = np.floor
    absolute: Callable[..., Any] = np.abs
    where: Callable[..., Any] = np.where
    is_nan: Callable[..., Any] = np.isnan
    look_up: Callable[..., Any] = lambda table, places: table[places.astype(np.intp)]
    search: Callable[..., Any] = lambda rising, values: rising.searchsorted(values, "right")

    @classmethod
    def of(cls, graph: Graph) -> "Arithmetic":
        """The same operations, written into an ONNX graph."""
        return cls(
            partial(graph.op, "Floor"),
            partial(graph.op, "Abs"),
            partial(graph.op, "Where"),
            partial(graph.op, "IsNaN"),
            lambda table, places: graph.look_up(table, places.astype(np.int64)),
            lambda rising, values: graph.search([rising], values),
        )


class DateColumn(NamedTuple):
    """The model's matrix holds such a column as the seconds since 1970, less its `offset`."""

    name: str
    offset: float
    time_zone: str | None


class Clock:
    """One date column's values as local time. Those that are `missing` count as 1970."""

    def __init__(self, column: DateColumn, stored: Any, arithmetic: Arithmetic) -> None:
        self.do = do = arithmetic
        self.missing, self.seconds = do.is_nan(stored), stored + column.offset
        # float32 may have rounded midnight down, so take the latest time that the value stands for.
        local = do.where(self.missing, 0.0, self.seconds + do.absolute(stored) * 2.0**-24)
        local = do.where(local > _FARTHEST, _FARTHEST, local)
        local = do.where(local < -_FARTHEST, -_FARTHEST, local)
        if column.time_zone:
            changes, offsets = zone_offsets(column.time_zone)
            local = local + do.look_up(offsets, do.search(changes, local))
        self.local, self.days = do.floor(local), do.floor(local / DAY)

    def count(self, unit: int, period: int) -> Any:
        """Whole units since the period began, both being in seconds."""
        return self.do.floor(self._modulo(self.local, period) / unit)

    @cached_property
    def weekday(self) -> Any:
        return self._modulo(self.days + 3, 7)

    def by_date(self, table: HostArray) -> Any:
        return self.do.look_up(table, self._since_march)

    def by_time(self, table: HostArray) -> Any:
        return self.do.look_up(table, self.count(DAY // len(table), DAY))

    @cached_property
    def _since_march(self) -> Any:
        """The calendar repeats every 146,097 days, and a cycle began 719,468 before 1970."""
        floor, day = self.do.floor, self._modulo(self.days + 719468, 146097)
        year = floor((day - floor(day / 1460) + floor(day / 36524) - floor(day / 146096)) / 365)
        return day - (365 * year + floor(year / 4) - floor(year / 100))

    def _modulo(self, values: Any, period: int) -> Any:
        return values - period * self.do.floor(values / period)


PARTS: dict[str, Callable[[Clock], Any]] = {
    "minute": lambda clock: clock.count(60, 3600),
    "hour": lambda clock: clock.count(3600, DAY),
    "time of day": lambda clock: clock.count(60, DAY) / 60,
    "sine of day": lambda clock: clock.by_time(np.sin(_DAY_ANGLE)),
    "cosine of day": lambda clock: clock.by_time(np.cos(_DAY_ANGLE)),
    "weekday": lambda clock: clock.weekday,
    "hour of week": lambda clock: 24 * clock.weekday + clock.count(3600, DAY),
    "day of month": lambda clock: clock.by_date(_DAY_OF_MONTH),
    "month": lambda clock: clock.by_date(_MONTH),
    "day of year": lambda clock: clock.by_date(_DAY_OF_YEAR),
    "sine of year": lambda clock: clock.by_date(np.sin(_YEAR_ANGLE)),
    "cosine of year": lambda clock: clock.by_date(np.cos(_YEAR_ANGLE)),
}


class DateFeature(NamedTuple):
    """One of the `PARTS` of a date column, or else its days since another column."""

    source: int
    part: str | None = None
    since: int | None = None

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,) if self.since is None else (self.source, self.since)


def date_values(
    features: Sequence[DateFeature],
    columns: Mapping[int, DateColumn],
    stored: Callable[[int], Any],
    arithmetic: Arithmetic | None = None,
) -> list[Any]:
    """Each feature's float64 values. `stored` gives a column of the matrix as float64."""
    do, used = arithmetic or Arithmetic(), {at for each in features for at in each.sources}
    clocks = {at: Clock(columns[at], stored(at), do) for at in sorted(used)}

    def compute(feature: DateFeature) -> Any:
        clock = clocks[feature.source]
        if feature.since is not None:
            return (clock.seconds - clocks[feature.since].seconds) / DAY
        return do.where(clock.missing, np.nan, PARTS[str(feature.part)](clock))

    return list(map(compute, features))


@cache
def zone_offsets(name: str) -> tuple[HostArray, HostArray]:
    """The instants at which a zone's offset changes, and its offsets before and after each."""
    zone = _find_zone(name)

    def offset(second: int) -> float:
        epoch = dt.datetime.fromtimestamp(0, dt.UTC)
        ahead = (epoch + dt.timedelta(seconds=second)).astimezone(zone).utcoffset()
        return (ahead or dt.timedelta()).total_seconds()

    def change(start: int, stop: int) -> int:
        return start + bisect_left(
            range(start, stop), True, key=lambda at: offset(at) != found[start]
        )

    first, last = (int((year - 1970) * 365.25 * DAY) for year in _ZONE_YEARS)
    found = {week: offset(week) for week in range(first, last, 7 * DAY)}
    changes = [
        first,
        *(change(*weeks) for weeks in pairwise(found) if found[weeks[0]] != found[weeks[1]]),
    ]
    return np.array(changes, np.float64), np.array(list(map(offset, [first, *changes])))


def _find_zone(name: str) -> dt.tzinfo | None:
    """A zone as frames name it: "UTC", "+01:00", "UTC+01:00" or "Europe/Paris"."""
    if fixed := _OFFSET.fullmatch(name):
        return dt.time.fromisoformat(f"00:00{fixed[1] or 'Z'}").tzinfo
    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        raise DataError(
            f"The time zone {name!r} is unknown here. Install tzdata, or convert the column to a "
            "zone such as 'Europe/Paris'."
        ) from None

"""One column's values in a form that doesn't depend on the library they came from."""

import datetime as dt
import math
import numbers
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from typing import Any, Literal, TypeAlias

import numpy as np

from mgbdt.data.tables.dates import find_zone, instant
from mgbdt.errors import DataError
from mgbdt.types import HostArray

Kind: TypeAlias = Literal[
    "number", "boolean", "datetime", "date", "duration", "time", "text", "empty"
]
Level: TypeAlias = bool | int | float | str

EXACT_INTEGERS = 2**53
"""float64 holds every integer up to this one."""


class CellTypeError(DataError, TypeError):
    """A cell holds a container. scikit-learn's callers expect a TypeError for that."""


@dataclass(frozen=True)
class Cells:
    """One column of a table: its `values`, and for each row the index of its value.

    `values` has no missing value. Text and mixed columns hold each distinct value once, so work on
    them is done once per value.
    """

    kind: Kind
    values: HostArray
    places: HostArray | None = None
    """As `indices`, or None if `values` has one entry for each row."""
    declared_categorical: bool = False
    time_zone: str | None = None
    day_first: bool | None = None
    """For dates that were text such as 25/12/2023."""
    middle_year: int | None = None
    """For dates that were text with two-digit years, each of which is the nearest to this."""

    def per_row(self, per_value: HostArray, missing: float = np.nan) -> HostArray:
        """Spread one result for each value over the rows."""
        return per_value if self.places is None else np.append(per_value, missing)[self.places]

    def at(self, places: HostArray | None) -> "Cells":
        """These cells picked by `places`, where -1 makes a missing value."""
        if places is None:
            return self
        if self.places is not None:
            places = np.append(self.places, -1)[places]
        return replace(self, places=places)

    @property
    def indices(self) -> HostArray:
        """Each row's position in `values`, or -1 if its value is missing."""
        return np.arange(len(self.values)) if self.places is None else self.places

    def counts(self) -> HostArray:
        """How many rows hold each value."""
        return np.bincount(self.indices + 1, minlength=len(self.values) + 1)[1:]

    @property
    def has_gaps(self) -> bool:
        return self.places is not None and bool((self.places < 0).any())


def places_of(present: HostArray) -> HostArray | None:
    """Each row's position among the present rows."""
    return None if present.all() else np.where(present, np.cumsum(present) - 1, -1)


def cells_of(values: HostArray, name: str) -> Cells:
    """Read a one-dimensional array of any type."""
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values)
        return cells_of(values.data[present], name).at(places_of(present))
    code = values.dtype.kind
    if code == "c":
        raise DataError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if values.ndim != 1 or code == "V":
        raise _container_error(name)
    if code not in "biufMm":
        return _object_cells(values.tolist(), name)
    present = ~np.isnan(values)
    places = places_of(present)
    kinds: dict[str, Kind] = {"b": "boolean", "M": "datetime", "m": "duration"}
    kind = "date" if values.dtype == "M8[D]" else kinds.get(code, "number")
    held = values if places is None else values[present]
    return Cells(kind if len(held) else "empty", held, places)


def _object_cells(items: list[Any], name: str) -> Cells:
    types = set(map(type, items))
    if types == {float}:
        return cells_of(np.array(items), name)
    try:
        place = dict(zip(dict.fromkeys(items), count()))
    except TypeError:
        raise _container_error(name) from None
    places = np.fromiter(map(place.__getitem__, items), np.intp, len(items))
    if types == {str}:
        distinct = np.array(list(place), dtype=object)
        present = distinct != ""
        cells = Cells("text" if present.any() else "empty", distinct[present], places_of(present))
        return cells.at(places)
    return cells_of_values([_plain(item, name) for item in place], name).at(places)


def cells_of_values(values: list[Any], name: str) -> Cells:
    """Give plain Python values and times the narrowest kind; None is a missing value."""
    places = places_of(np.array([value is not None for value in values], dtype=bool))
    held = [value for value in values if value is not None]
    types = set(map(type, held))
    if not held:
        return Cells("empty", np.empty(0), places)
    if all(issubclass(kind, dt.date | np.datetime64) for kind in types):
        instants = [instant(value) if isinstance(value, dt.date) else value for value in held]
        cells = cells_of(np.array(instants), name).at(places)
        return replace(cells, time_zone=find_zone(held, name))
    if types == {dt.time}:
        midnight = dt.datetime.min
        since = [dt.datetime.combine(midnight, time, None) - midnight for time in held]
        return Cells("time", np.array(since, dtype="m8[us]"), places)
    if types == {int} and min(held) >= -(2**63) and max(held) < 2**63:
        return Cells("number", np.array(held, dtype=np.int64), places)
    if types == {int} and min(held) >= 0 and max(held) < 2**64:
        return Cells("number", np.array(held, dtype=np.uint64), places)
    if types in ({bool}, {np.timedelta64}):
        return cells_of(np.array(held), name).at(places)
    if types <= {bool, int, float} and all(abs(v) < 2**64 for v in held if type(v) is int):
        return Cells("number", np.array(held, dtype=np.float64), places)
    return Cells("text", np.array([as_level(value) for value in held], dtype=object), places)


def as_level(value: Any) -> Level:
    """A value as JSON holds it, with whole numbers as integers."""
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int | str) else str(value)


def _plain(item: Any, name: str) -> Any:
    if isinstance(item, tuple | frozenset):
        raise _container_error(name)
    equals_itself = item == item  # False for NaN and NaT, and neither for pandas' NA
    if item is None or not (equals_itself is True or equals_itself is np.True_):
        return None
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace") or None
    if isinstance(item, np.datetime64 | np.timedelta64 | dt.time):
        return item
    item = getattr(item, "start_time", item)  # a pandas period counts as its first instant
    if isinstance(item, dt.date):
        return item
    if isinstance(item, dt.timedelta):  # pandas' own hold nanoseconds
        return item.to_numpy() if hasattr(item, "to_numpy") else np.timedelta64(item)
    if isinstance(item, bool | np.bool_):
        return bool(item)
    if isinstance(item, numbers.Integral):
        return int(item)
    if isinstance(item, Decimal):
        return int(item) if item.is_finite() and item == item.to_integral_value() else float(item)
    if isinstance(item, numbers.Real):
        return float(item)
    if isinstance(item, numbers.Complex):
        raise DataError(f"Complex data not supported: column {name!r} holds {item!r}.")
    return str(item) or None


def _container_error(name: str) -> CellTypeError:
    return CellTypeError(
        f"Column {name!r} holds lists, dicts or records, but each cell of the X argument must be "
        "a string, a date or a number. Split the column into plain ones, or drop it."
    )

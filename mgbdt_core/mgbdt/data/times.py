"""The time: a column of dates or numbers, along which new rows come after the training rows."""

from dataclasses import replace

import numpy as np

from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.data.tables.magnitudes import LARGEST
from mgbdt.errors import DataError
from mgbdt.types import HostArray

N_PERIODS = 20


def find_time(schema: Schema, time: str | int | None) -> int | None:
    """The position of the column that the `time` parameter names, if it names one."""
    if time is None:
        return None
    if np.ndim(time):
        raise DataError("time takes one column's name or position. Put its values in X.")
    (position,) = find_positions([time], [column.name for column in schema.columns], "time")
    return position


def declare_time(schema: Schema, position: int) -> Schema:
    """The schema in which this column is the time. It stays a feature."""
    column = schema.columns[position]
    if position == schema.exposure:
        raise DataError("One column can't be both the time and the exposure.")
    if column.is_categorical:
        raise DataError(
            f"time names column {column.name!r}, which is read as categories. Give it as dates or "
            "numbers, and name it in neither categorical nor subject."
        )
    return replace(schema, time=position)


def require_times(schema: Schema, matrix: HostArray, first: int = 0) -> None:
    """Refuse rows, as `Schema.read` gives them, whose time is missing or infinite."""
    if schema.time is None:
        return
    if len(bad := np.flatnonzero(~(abs(matrix[:, schema.time]) < LARGEST))):
        raise DataError(
            f"The time, column {schema.columns[schema.time].name!r}, is missing or infinite at "
            f"position {first + bad[0]}. Mend or drop such rows."
        )


def require_span(schema: Schema, matrix: HostArray, counted: HostArray) -> None:
    """Refuse training rows that all have one time."""
    if schema.time is not None and not np.ptp(matrix[counted, schema.time]):
        raise DataError(
            f"Every row has the same time in column {schema.columns[schema.time].name!r}, so no "
            "row is later than another. Leave time unset, or add rows from other times."
        )


def number_periods(times: HostArray, counted: HostArray) -> HostArray:
    """Cut time into periods with about as many rows, numbered from 0. Equal times stay together."""
    ordered = np.sort(times[counted])
    starts = np.unique(ordered[np.arange(N_PERIODS) * len(ordered) // N_PERIODS])
    if len(starts) < 2:  # Nearly all rows have the first time.
        starts = np.unique(ordered)[:2]
    return starts[1:].searchsorted(times, "right")

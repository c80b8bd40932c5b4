"""The subjects that a column names, such as customers or patients."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mgbdt.data.tables import Column, Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.errors import DataError
from mgbdt.types import HostArray


def find_subject(schema: Schema, subject: str | int | None) -> int | None:
    """The position of the column that the `subject` parameter names, if it names one."""
    if subject is None:
        return None
    (position,) = find_positions([subject], [column.name for column in schema.columns], "subject")
    if position == schema.exposure:
        raise DataError("One column can't be both the subject and the exposure.")
    return position


def with_anonymous(schema: Schema, positions: Collection[int | None]) -> Schema:
    """The schema, with no category spelled out in these columns."""
    columns = (
        column.anonymous() if at in positions and column.is_categorical else column
        for at, column in enumerate(schema.columns)
    )
    return replace(schema, columns=tuple(columns))


def number_subjects(matrix: HostArray, schema: Schema, column: int) -> HostArray:
    """Each row's subject, counted from 0. A row that names none is a subject of its own."""
    values = matrix[:, column]
    is_named = names_subject(values, schema.columns[column])
    numbers = np.unique(values[is_named], return_inverse=True)[1]
    every = numbers.max(initial=-1) + np.cumsum(~is_named)
    every[is_named] = numbers
    return np.asarray(every)


def names_subject(values: HostArray, column: Column) -> HostArray:
    """Whether each value is neither missing nor the pool of rare categories."""
    pool = column.levels.index(None) if None in column.levels else np.nan
    return np.asarray(~np.isnan(values) & (values != pool))

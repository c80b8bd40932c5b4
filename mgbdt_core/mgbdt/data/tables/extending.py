"""Add the categories of recent rows to a schema, without changing what a model's layers read."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.data.tables.categories import count_levels, digest, rank_rare
from mgbdt.data.tables.cells import Cells, Level
from mgbdt.data.tables.column import MAX_LEVELS, Column
from mgbdt.data.tables.histograms import count_bins
from mgbdt.data.tables.quantiles import sampled_rows
from mgbdt.data.tables.schema import Schema
from mgbdt.errors import DataError


def extended(schema: Schema, X: Any, subject: int | None) -> Schema:
    """The schema with X's new categories, and with X's histograms for `drift`."""
    table, columns = schema.aligned(X), list(schema.columns)
    for at, column in enumerate(columns):
        if column.is_categorical and not column.is_ordinal and at not in schema.ignored:
            columns[at] = _with_new_levels(column, table.cells(at), at == subject)
    schema = replace(schema, columns=tuple(columns))
    if schema.histograms is None:
        return schema
    sample = schema.read(table.take(sampled_rows(*table.shape)))
    counts = count_bins(sample, schema.quantiles, columns)
    return replace(schema, histograms=np.stack([schema.histograms[0], counts]))


def _with_new_levels(column: Column, cells: Cells, is_subject: bool) -> Column:
    """As in a fit, a rare value is pooled or kept as a digest, and so is the name of a subject."""
    is_new, rows = column.codes(cells) == column.index.default, Counter[Level]()
    if is_new.any():
        unseen = cells.at(np.flatnonzero(is_new))
        for value, n_rows in zip(*count_levels(column.as_levels(unseen)), strict=True):
            rows[value] += n_rows
    fewest = FEWEST_ROWS if None in column.levels else 1
    is_secret = is_subject or all(isinstance(level, bytes | None) for level in column.levels)
    new = [
        digest(value, column.salt, column.takes_text)
        if is_secret or rows[value] < FEWEST_ROWS
        else value
        for value in rank_rare(tuple(rows), list(rows.values()))
        if rows[value] >= fewest
    ]
    levels = tuple(dict.fromkeys([*column.levels, *new]))
    if len(levels) >= MAX_LEVELS:
        raise DataError(f"Column {column.name!r} has over {MAX_LEVELS:,} categories. Drop it.")
    earlier, n_single = (*column.earlier_levels, len(column.levels)), [*rows.values()].count(1)
    return replace(column, levels=levels, earlier_levels=earlier, n_single=n_single * (fewest == 1))

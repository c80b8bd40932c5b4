"""Learn the schema of a partitioned table, from summaries of each column."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.dates import propose_features
from mgbdt.data.derived import TrainingReader
from mgbdt.data.subjects import find_subject
from mgbdt.data.tables import Column, Schema, take_rows
from mgbdt.data.tables.categories import Levels, count_levels
from mgbdt.data.tables.cells import Cells, Level, cells_of
from mgbdt.data.tables.column import MAX_LEVELS
from mgbdt.data.tables.inference import find_orders, find_positions, learn_column
from mgbdt.data.tables.quantiles import find_quantiles, sampled_rows
from mgbdt.data.tables.sources import open_table
from mgbdt.data.tables.words import is_free_text
from mgbdt.distributed.partitions import Partition, Partitions
from mgbdt.errors import DataError
from mgbdt.runtime.random import uniforms
from mgbdt.types import HostArray

SAMPLE_VALUES = 8192
"""Of each column. They decide its scale, and whether its text spells numbers or dates."""
_SAMPLE_CELLS = 2**22


@dataclass(frozen=True)
class _ColumnSample:
    """The values with the lowest draws. Gaps aren't drawn, so a sparse column has its share too."""

    cells: Cells
    draws: HostArray
    has_gaps: bool


@dataclass(frozen=True)
class _TableSample:
    layout: Schema
    """Only its names and its container are meant."""
    samples: list[_ColumnSample]
    orders: dict[int, Levels]
    """The categories of each ordered type on which the partitions agree."""


def infer_schema(table: Partitions, reader: TrainingReader) -> Schema:
    """As `Schema.infer`, short of the quantiles. Categories and gaps are counted in every row."""
    by_partition = table.map(partial(_sample_table, reader.owner), table.firsts)
    sampled: _TableSample = by_partition.fold(_join_tables)
    names = [column.name for column in sampled.layout.columns]
    find_subject(sampled.layout, reader.subject)
    chosen, texts = (
        find_positions(reader.categories, names),
        find_positions(reader.text, names, "text"),
    )
    if reader.text is None and not reader.task.supports("unsupervised"):
        cells = [_as_column(sample.cells) for sample in sampled.samples]
        texts = {at for at in range(len(names)) if at not in chosen and is_free_text(cells[at])}
    refuse_texts([names[at] for at in sorted(texts)])
    learned = [
        learn_column(_as_column(sample.cells), name, position in chosen)
        for position, (name, sample) in enumerate(zip(names, sampled.samples, strict=True))
    ]
    counted = {at: column.name for at, column in enumerate(learned) if column.is_categorical}
    counts = table.map(partial(_count, counted)).fold(_join_counts) if counted else {}
    columns = []
    for column, sample in zip(learned, sampled.samples, strict=True):
        column = replace(column, has_gaps=column.has_gaps or sample.has_gaps)
        if column.is_categorical:
            found = counts[column.name]
            column = column.with_levels(list(found), list(found.values()))
        columns.append(column)
    schema = replace(sampled.layout, columns=tuple(columns))
    return reader.recode(schema.with_orders(sampled.orders))


def refuse_texts(names: list[str]) -> None:
    if names:
        raise DataError(
            f"Column {names[0]!r} holds free text, which a fit on Dask can't learn from. Drop it, "
            "fit on one machine, or set text=[] to read it as categories."
        )


def complete_schema(schema: Schema, parts: Partitions, reader: TrainingReader) -> Schema:
    """With its quantiles, and every date feature that varies, as workers share no whole rows."""
    chosen = sampled_rows(parts.n_rows, len(schema.columns))
    numbers = np.arange(parts.n_rows) if isinstance(chosen, slice) else chosen
    by_part = np.split(numbers, numbers.searchsorted(parts.firsts[1:]))
    sample = parts.map(_sorted_columns, by_part).fold(lambda *pair: np.vstack(pair))
    schema = replace(schema, quantiles=find_quantiles(sample, schema.columns))
    if reader.task.supports("unsupervised"):
        return schema
    return replace(schema, dates=propose_features(schema, sample, reader.left_alone(schema)))


def _sorted_columns(part: Partition, numbers: HostArray) -> HostArray:
    return np.sort(part.examples.matrix[numbers - part.first], axis=0)


def _sample_size(n_columns: int) -> int:
    return min(SAMPLE_VALUES, max(256, _SAMPLE_CELLS // n_columns))


def _sample_table(owner: str, block: Any, first: int) -> _TableSample:
    table = open_table(block).take(slice(None))
    n_rows, n_columns = table.shape
    layout = Schema.infer(take_rows(block, [0]), range(n_columns), owner)
    columns = tuple(Column(column.name) for column in layout.columns)
    draws = uniforms(0, first, n_rows)
    order, size, samples = np.argsort(draws), _sample_size(n_columns), []
    for position, column in enumerate(columns):
        cells = table.cells(position, column.name)
        rows = order[:size] if cells.places is None else order[cells.places[order] >= 0][:size]
        values = cells.values[rows if cells.places is None else cells.places[rows]]
        sampled = replace(cells, values=values, places=None)
        samples.append(_ColumnSample(sampled, draws[rows], cells.has_gaps))
    layout = replace(layout, columns=columns, quantiles=np.empty(0))
    return _TableSample(layout, samples, find_orders(table))


def _join_tables(one: _TableSample, other: _TableSample) -> _TableSample:
    if one.layout.labels != other.layout.labels:
        raise DataError("The partitions of X don't all have the same columns, in the same order.")
    size = _sample_size(len(one.samples))
    names = [column.name for column in one.layout.columns]
    samples = map(partial(_join_samples, size), names, one.samples, other.samples)
    orders = {at: order for at, order in one.orders.items() if other.orders.get(at) == order}
    return _TableSample(one.layout, list(samples), orders)


def _join_samples(size: int, name: str, one: _ColumnSample, other: _ColumnSample) -> _ColumnSample:
    filled = [sample for sample in (one, other) if len(sample.draws)] or [one]
    cells, parts = filled[0].cells, [sample.cells.values for sample in filled]
    if cells.kind != filled[-1].cells.kind:  # Mixed, as text is. `_as_column` reads them again.
        cells = replace(cells, kind="text")
        parts = [np.fromiter(values, object, len(values)) for values in parts]
    if (
        cells.kind == filled[-1].cells.kind
        and len({not each.cells.time_zone for each in filled}) > 1
    ):
        raise DataError(
            f"Column {name!r} has times with a time zone in some partitions, and without one in "
            "others. Give them all a zone."
        )
    draws = np.concatenate([sample.draws for sample in filled])
    kept = np.argsort(draws)[:size]
    declared = one.cells.declared_categorical or other.cells.declared_categorical
    cells = replace(cells, values=np.concatenate(parts)[kept], declared_categorical=declared)
    return _ColumnSample(cells, draws[kept], one.has_gaps or other.has_gaps)


def _as_column(cells: Cells) -> Cells:
    """Text holds each distinct value once."""
    if cells.kind != "text":
        return cells
    return replace(cells_of(cells.values, ""), declared_categorical=cells.declared_categorical)


def _count(names: dict[int, str], block: Any) -> dict[str, Counter[Level]]:
    table, counts = open_table(block).take(slice(None)), {}
    for position, name in names.items():
        counts[name] = Counter[Level]()
        for level, n_rows in zip(*count_levels(table.cells(position, name)), strict=True):
            counts[name][level] += n_rows
    return _join_counts(counts)


def _join_counts(*counts: dict[str, Counter[Level]]) -> dict[str, Counter[Level]]:
    joined = {name: sum((each[name] for each in counts), Counter[Level]()) for name in counts[0]}
    for name, levels in joined.items():
        if len(levels) > MAX_LEVELS:
            raise DataError(f"Column {name!r} has over {MAX_LEVELS:,} categories. Drop it.")
    return joined

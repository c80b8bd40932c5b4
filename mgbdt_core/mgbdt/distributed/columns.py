"""Learn the schema of a partitioned table, from summaries of each column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.tables import Schema, Table
from mgbdt.data.tables.categories import Levels, count_levels
from mgbdt.data.tables.cells import Cells, Level, cells_of
from mgbdt.data.tables.column import MAX_LEVELS
from mgbdt.data.tables.inference import find_order, find_positions, learn_column
from mgbdt.data.tables.quantiles import sampled_rows
from mgbdt.data.tables.sources import open_table
from mgbdt.data.training_reader import TrainingReader
from mgbdt.distributed.partitions import Partition, Partitions
from mgbdt.errors import DataError
from mgbdt.runtime.random import uniforms
from mgbdt.specs import TableLayerSpec
from mgbdt.training.table_layers import training_columns, with_layers
from mgbdt.types import HostArray

SAMPLE_VALUES = 8192
"""Of each column. They decide its scale, and whether its text spells numbers or dates."""
_SAMPLE_CELLS = 2**22


@dataclass(frozen=True)
class _ColumnSample:
    """The values with the lowest random draws, among those that aren't missing."""

    cells: Cells
    draws: HostArray
    has_gaps: bool
    order: Levels
    """The categories of an ordered type, if the partitions agree on them."""


_TableSample = tuple[Table, list[_ColumnSample]]
"""A table without rows that has the columns' labels, and a sample of each column."""


def infer_schema(
    table: Partitions, reader: TrainingReader, features: Sequence[TableLayerSpec]
) -> Schema:
    """As `Schema.infer`, with table layers but no quantiles. Categories count in every row."""
    layout, samples = table.map(_sample_table, table.firsts).fold(_join_tables)
    names, cells = layout.names, [_as_column(sample.cells) for sample in samples]
    reader.check_subject(layout)
    chosen = find_positions(reader.categories, names) | find_positions(reader.text, names, "text")
    columns = [
        learn_column(cells[at], names[at], at in chosen, sample.order)
        for at, sample in enumerate(samples)
    ]
    # The layers go first, so that free text is refused before its many values are counted.
    layers, schema = [spec.build() for spec in features], Schema.of(layout, columns, reader.owner)
    sampled = training_columns(layers, reader, schema, cells.__getitem__)
    for layer in layers:
        layer.fit_sample(sampled)
    counted = {at: column.name for at, column in enumerate(columns) if column.is_categorical}
    counts = table.map(partial(_count, counted)).fold(_join_counts) if counted else {}
    for at, (column, sample) in enumerate(zip(columns, samples, strict=True)):
        if column.is_categorical:
            found = counts[column.name]
            column = column.with_levels(list(found), list(found.values()))
        columns[at] = replace(column, has_gaps=column.has_gaps or sample.has_gaps)
    return with_layers(reader.recode(replace(schema, columns=tuple(columns))), layers)


def check_warm_start(schema: Schema, table: Partitions) -> None:
    """Refuse a table that a model with this schema can't go on learning from."""
    for layer in schema.cell_layers:
        raise DataError(
            f"The {layer.spec.kind!r} layer's features can't be cross-fitted on Dask, so this "
            "model's warm start must run on one machine."
        )
    table.cluster.wait(table.map(schema.refuse_unseen).futures)


def with_quantiles(schema: Schema, parts: Partitions) -> Schema:
    """The schema with its quantiles. Workers sort each column, so that they share no whole row."""
    chosen = sampled_rows(parts.n_rows, len(schema.columns))
    numbers = np.arange(parts.n_rows) if isinstance(chosen, slice) else chosen
    by_part = np.split(numbers, numbers.searchsorted(parts.firsts[1:]))
    sample = parts.map(_sorted_columns, by_part).fold(lambda *pair: np.vstack(pair))
    return schema.described(sample)


def _sorted_columns(part: Partition, numbers: HostArray) -> HostArray:
    return np.sort(part.examples.matrix[numbers - part.first], axis=0)


def _sample_size(n_columns: int) -> int:
    return min(SAMPLE_VALUES, max(256, _SAMPLE_CELLS // n_columns))


def _sample_table(block: Any, first: int) -> _TableSample:
    table = open_table(block).take()
    n_rows, n_columns = table.shape
    draws = uniforms(0, first, n_rows)
    order, size, samples = np.argsort(draws), _sample_size(n_columns), []
    for at in range(n_columns):
        cells = table.cells(at)
        rows = order[cells.indices[order] >= 0][:size]
        sampled = replace(cells, values=cells.values[cells.indices[rows]], places=None)
        levels = find_order(table, at, cells)
        samples.append(_ColumnSample(sampled, draws[rows], cells.has_gaps, levels))
    return replace(table, data=np.empty((0, n_columns))), samples


def _join_tables(one: _TableSample, other: _TableSample) -> _TableSample:
    (layout, own), (other_layout, others) = one, other
    if layout.names != other_layout.names:
        raise DataError("The partitions of X don't all have the same columns, in the same order.")
    join = partial(_join_samples, _sample_size(len(own)))
    return layout, list(map(join, layout.names, own, others))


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
    order = one.order if one.order == other.order else ()
    return _ColumnSample(cells, draws[kept], one.has_gaps or other.has_gaps, order)


def _as_column(cells: Cells) -> Cells:
    """Text holds each distinct value once."""
    if cells.kind != "text":
        return cells
    return replace(cells_of(cells.values, ""), declared_categorical=cells.declared_categorical)


def _count(names: dict[int, str], block: Any) -> dict[str, Counter[Level]]:
    table, counts = open_table(block), {}
    for position, name in names.items():
        counts[name] = Counter[Level]()
        for level, n_rows in zip(*count_levels(table.cells(position)), strict=True):
            counts[name][level] += n_rows
    return _join_counts(counts)


def _join_counts(*counts: dict[str, Counter[Level]]) -> dict[str, Counter[Level]]:
    joined = {name: sum((each[name] for each in counts), Counter[Level]()) for name in counts[0]}
    for name, levels in joined.items():
        if len(levels) > MAX_LEVELS:
            raise DataError(f"Column {name!r} has over {MAX_LEVELS:,} categories. Drop it.")
    return joined

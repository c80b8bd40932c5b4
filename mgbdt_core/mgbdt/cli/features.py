"""A table's features, read in the same way for fitting and for predicting."""

import warnings
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mgbdt.cli.table import TableFile
from mgbdt.convex import RegularizedModel
from mgbdt.data.tables import Column
from mgbdt.data.tables.categories import UNSEEN, LevelIndex
from mgbdt.data.tables.cells import Cells, cells_of
from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import interpret
from mgbdt.errors import DataError
from mgbdt.importing import ImportedForest, Reader


def training_features(table: TableFile, used: Sequence[str], categorical: Sequence[Any]) -> Any:
    """The columns that aren't `used`. `categorical` has names, or positions among those."""
    names, columns = table.others(used), {}
    if not names:
        raise DataError(f"{table.path} has no column left to learn from.")
    for at, name in enumerate(names):
        is_declared = {name, at, at - len(names)} & {*categorical}
        columns[name] = table.text(name) if is_declared else _undeclared(table, name)
    return pa.table(columns)


def _undeclared(table: TableFile, name: str) -> Any:
    """Numbers spelled plainly, but categories as written, which is how later files are matched."""
    written, plain = table.text(name), table.column(name)
    if not table.is_text or plain.equals(written):
        return plain
    return written if interpret(_cells(plain, name), name).kind == "text" else plain


def features_for(model: Any, table: TableFile, used: Sequence[str]) -> Any:
    """The model's columns. If it was fitted without names, they are those not otherwise `used`."""
    if isinstance(model, RegularizedModel):
        model = model.model_
    if isinstance(model, ImportedForest):
        return _imported_features(model.reader, table, used)
    names = find_sources(model.schema_.names, model.n_features_in_, table, used)
    pairs = zip(model.schema_.columns, names, strict=True)
    return pa.table({column.name: as_in_training(column, table, name) for column, name in pairs})


def categories_of(model: Any) -> list[Any]:
    """The classes of a model, and the categories of all its columns."""
    classes = list(getattr(model, "classes_", ()))
    if isinstance(model, RegularizedModel):
        model = model.model_
    if isinstance(model, ImportedForest):
        return [*classes, *chain(*model.reader.levels.values())]
    return [*classes, *chain(*(each.levels or () for each in model.schema_.columns))]


def _cells(column: Any, name: str) -> Cells:
    return cells_of(np.array(column.to_pylist(), object), name)


def find_sources(
    names: Sequence[str] | None, width: int, table: TableFile, used: Sequence[str]
) -> list[str]:
    """What the table calls each of a model's columns."""
    if names is not None:
        return list(map(table.require, names))
    if len(others := table.others(used)) != width:
        raise DataError(
            f"The model was fitted on {width} columns without names, but {table.path} has "
            f"{len(others)}. Leave the others out with --drop."
        )
    return others


def as_in_training(column: Column, table: TableFile, name: str) -> Any:
    if not column.is_categorical:
        return table.column(name, is_number=column.kind == "number")
    cells = table.text(name) if column.kind == "text" else table.column(name)
    if table.is_text:  # A model that Python or Parquet gave both " a" and "a" tells them apart.
        levels = pa.array([level for level in column.levels if isinstance(level, str)], pa.string())
        cells = pc.if_else(pc.is_in(table.cells[name], levels), table.cells[name], cells)
    distinct = cells.unique()
    if table.is_text:  # A CSV has no types, so its numbers are told by their spelling.
        numbers = (parse_number(t) for t in distinct.to_pylist() if t and t[-1].isdigit())
        column.refuse_other_types(number for number in numbers if number is not None)
    codes = column.codes(_cells(distinct, name))
    if len(unseen := distinct.filter(pa.array(codes == UNSEEN))):
        warnings.warn(
            f"Column {name!r} has categories that training didn't, such as {unseen[0].as_py()!r} "
            f"({len(unseen):,} in all). They count as rare ones, or as missing.",
            stacklevel=1,
        )
    return cells


def _imported_features(reader: Reader, table: TableFile, used: Sequence[str]) -> Any:
    if reader.unplaced_levels:
        raise DataError(
            "This model doesn't record which of its columns hold categories, so it predicts only "
            "from a data frame, in Python."
        )
    names = reader.names
    if names is not None and reader.underscores:
        spaced = {name.replace(" ", "_"): name for name in table.cells.column_names}
        names = tuple(spaced.get(name, name) for name in names)
    columns = {}
    for at, name in enumerate(find_sources(names, reader.n_inputs, table, used)):
        if at in reader.levels:
            levels: list[Any] = list(reader.levels[at])
            codes = LevelIndex(tuple(levels)).codes(_cells(table.text(name), name))
            places = pa.array(codes, pa.int32(), mask=codes < 0)
            columns[name] = pa.DictionaryArray.from_arrays(places, levels)
        else:
            columns[name] = table.numbers(name, gap=np.nan)
    return pa.table(columns)

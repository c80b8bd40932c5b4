"""Learn the columns of a training table."""

import difflib
import re
import warnings
from collections.abc import Sequence

import numpy as np

from mgbdt.errors import DataError
from mgbdt.tables import text
from mgbdt.tables.cells import Cells
from mgbdt.tables.column import Column
from mgbdt.tables.magnitudes import choose_scales
from mgbdt.tables.sources import FrameTable, Table

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|row)([\W_]|$)|^unnamed: 0$)|[a-z]I[dD]$")
_FEWEST_ID_ROWS = 50


def learn_columns(table: Table, categorical: Sequence[str | int] | None) -> tuple[Column, ...]:
    if isinstance(table, FrameTable):
        names = [str(label) for label in table.labels]
    else:
        names = [f"x{position}" for position in range(table.shape[1])]
    chosen = _positions(() if categorical is None else categorical, names)
    numbers = table.numbers()
    if numbers is None:
        return tuple(_learn(table, j, name, j in chosen) for j, name in enumerate(names))
    gaps, scales = np.isnan(numbers).any(axis=0).tolist(), choose_scales(numbers)
    empty = np.isnan(numbers).all(axis=0).tolist()
    return tuple(
        _learn(table, j, name, j in chosen)
        if j in chosen or _ID_NAME.search(name)
        else Column(name, "empty" if empty[j] else "number", gaps[j], scales[j])
        for j, name in enumerate(names)
    )


def _learn(table: Table, position: int, name: str, categorical: bool) -> Column:
    cells = table.cells(position, name)
    categorical = categorical or cells.declared_categorical
    if cells.kind == "text" and not categorical:
        cells = text.interpret(cells, name)
    column = Column.learn(name, cells, categorical or cells.kind == "text")
    if _looks_like_row_id(column, cells, table.shape[0]):
        warnings.warn(
            f"Column {name!r} looks like a row ID: its rows hardly ever share a value. "
            "A model can only memorise it or learn the order of the rows, so consider dropping it.",
            stacklevel=2,
        )
    return column


def _looks_like_row_id(column: Column, cells: Cells, rows: int) -> bool:
    if rows < _FEWEST_ID_ROWS:
        return False
    if column.is_categorical:
        return len(column.levels) >= 0.95 * rows
    values = cells.values
    if cells.kind != "number" or len(values) < rows or (values != np.floor(values)).any():
        return False
    counts_up = float(values.max()) < float(values.min()) + 2 * rows
    return bool((counts_up or _ID_NAME.search(column.name)) and np.diff(np.sort(values)).all())


def _positions(categorical: Sequence[str | int], names: list[str]) -> set[int]:
    known = {name: position for position, name in enumerate(names)}
    positions = set()
    for entry in [categorical] if isinstance(categorical, str) else categorical:
        if isinstance(entry, str):
            if entry not in known:
                nearest = difflib.get_close_matches(entry, names, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise DataError(f"categorical names {entry!r}, but X has no such column.{hint}")
            positions.add(known[entry])
        elif isinstance(entry, bool) or not isinstance(entry, int | np.integer):
            raise DataError(f"categorical takes column names and positions, not {entry!r}.")
        elif not -len(names) <= entry < len(names):
            raise DataError(f"categorical has position {entry}, but X has {len(names)} columns.")
        else:
            positions.add(int(entry) % len(names))
    return positions

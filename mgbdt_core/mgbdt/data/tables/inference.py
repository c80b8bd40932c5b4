"""Learn the columns of a training table."""

import difflib
import re
import warnings
from collections.abc import Sequence

import numpy as np

from mgbdt.data.tables import text
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.magnitudes import choose_scales
from mgbdt.data.tables.sources import FrameTable, Table
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|row)([\W_]|$)|^unnamed: 0$)|[a-z]I[dD]$")
_FEWEST_ID_ROWS = 50


def learn_columns(table: Table, categorical: Sequence[str | int] | None) -> tuple[Column, ...]:
    if isinstance(table, FrameTable):
        names = [str(label) for label in table.labels]
    else:
        names = [f"x{position}" for position in range(table.shape[1])]
    chosen = find_positions(() if categorical is None else categorical, names)
    numbers = table.numbers()
    if numbers is None:
        return tuple(_learn(table, j, name, j in chosen) for j, name in enumerate(names))
    missing, scales = np.isnan(numbers), choose_scales(numbers)
    has_gaps, is_empty = np.array([missing.any(axis=0), missing.all(axis=0)]).tolist()
    suspects = _counts_up(numbers) if isinstance(table, FrameTable) else np.zeros(len(names))
    return tuple(
        _learn(table, j, name, j in chosen)
        if j in chosen or suspects[j] or _ID_NAME.search(name)
        else Column(name, "empty" if is_empty[j] else "number", has_gaps[j], scales[j])
        for j, name in enumerate(names)
    )


def _learn(table: Table, position: int, name: str, categorical: bool) -> Column:
    column, cells = learn_column(table.cells(position, name), name, categorical)
    warn_of_row_id(column, cells, table.shape[0])
    return column


def learn_column(cells: Cells, name: str, categorical: bool) -> tuple[Column, Cells]:
    """Also gives the cells as they were understood."""
    categorical = categorical or cells.declared_categorical
    if cells.kind == "text" and not categorical:
        cells = text.interpret(cells, name)
    return Column.learn(name, cells, categorical or cells.kind == "text"), cells


def warn_of_row_id(column: Column, cells: Cells, rows: int) -> None:
    if _looks_like_row_id(column, cells, rows):
        warnings.warn(
            f"Column {column.name!r} looks like a row ID: its rows hardly ever share a value. "
            "A model can only memorise it or learn the order of the rows, so consider dropping it.",
            stacklevel=2,
        )


def _looks_like_row_id(column: Column, cells: Cells, rows: int) -> bool:
    if rows < _FEWEST_ID_ROWS:
        return False
    if column.is_categorical:
        return len(column.levels) >= 0.95 * rows
    values = cells.values
    if cells.kind != "number" or len(values) < rows or (values != np.floor(values)).any():
        return False
    suspect = _counts_up(values[:, None])[0] or _ID_NAME.search(column.name)
    return bool(suspect and np.diff(np.sort(values)).all())


def _counts_up(numbers: HostArray) -> HostArray:
    """Which columns span about as many units as there are rows."""
    with np.errstate(all="ignore"):
        span = numbers.max(axis=0).astype(np.float64) - numbers.min(axis=0)
    return np.asarray((span >= len(numbers) - 1) & (span < 2 * len(numbers)))


def find_positions(categorical: Sequence[str | int], names: list[str]) -> set[int]:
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

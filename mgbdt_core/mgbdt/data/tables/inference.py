"""Learn the columns of a training table."""

import difflib
from collections.abc import Sequence

import narwhals as nw
import numpy as np

from mgbdt.data.tables import text
from mgbdt.data.tables.categories import Levels, distinct_levels
from mgbdt.data.tables.cells import Cells, cells_of
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.frames import ordered_categories
from mgbdt.data.tables.magnitudes import choose_scales
from mgbdt.data.tables.sources import ArrayTable, FrameTable, SparseTable, Table
from mgbdt.errors import DataError


def learn_columns(
    table: Table,
    categorical: Sequence[str | int] | None,
    free_text: Sequence[str | int] | None = None,
) -> tuple[Column, ...]:
    """What each column of a training table holds."""
    names = column_names(table)
    chosen, worded = find_positions(categorical, names), find_positions(free_text, names, "text")
    for position in worded:
        if position in chosen:
            raise DataError(f"Column {names[position]!r} is in both text and categorical.")
        if (kind := table.cells(position, names[position]).kind) not in ("text", "empty"):
            raise DataError(f"text names column {names[position]!r}, but it holds {kind}s.")
    chosen |= worded

    def learn(position: int) -> Column:
        name = names[position]
        return learn_column(table.cells(position, name), name, position in chosen)

    numbers = table.numbers()
    if numbers is None:
        return tuple(map(learn, range(len(names))))
    missing, scales = np.isnan(numbers), choose_scales(numbers)
    has_gaps, is_empty = np.array([missing.any(axis=0), missing.all(axis=0)]).tolist()
    return tuple(
        learn(j)
        if j in chosen
        else Column(name, "empty" if is_empty[j] else "number", has_gaps[j], scales[j])
        for j, name in enumerate(names)
    )


def column_names(table: Table | SparseTable) -> list[str]:
    """An array's columns are called x0, x1 and so on."""
    if isinstance(table, ArrayTable | SparseTable):
        return [f"x{position}" for position in range(table.shape[1])]
    return [str(label) for label in table.labels]


def learn_column(cells: Cells, name: str, categorical: bool) -> Column:
    """One column, with its text read as numbers or dates if it plainly is."""
    categorical = categorical or cells.declared_categorical
    if cells.kind == "text" and not categorical:
        cells = text.interpret(cells, name)
    return Column.learn(name, cells, categorical or cells.kind == "text")


def find_orders(table: Table) -> dict[int, Levels]:
    """The categories of each category type, if it has an order, by its column's position."""
    if not isinstance(table, FrameTable):
        return {}
    types = table.frame.schema
    orders = {
        at: cells_of(ordered_categories(table.frame.get_column(label)), str(label))
        for at, label in enumerate(table.labels)
        if isinstance(types[label], nw.Enum | nw.Categorical)
    }
    return {at: distinct_levels(cells) for at, cells in orders.items()}


def find_positions(
    given: Sequence[str | int] | None, names: list[str], parameter: str = "categorical"
) -> set[int]:
    """The columns that a parameter gives by name or by position."""
    known = {name: position for position, name in enumerate(names)}
    positions = set()
    for entry in [given] if isinstance(given, str) else () if given is None else given:
        if isinstance(entry, str):
            if entry not in known:
                nearest = difflib.get_close_matches(entry, names, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise DataError(f"{parameter} names {entry!r}, but X has no such column.{hint}")
            positions.add(known[entry])
        elif isinstance(entry, bool) or not isinstance(entry, int | np.integer):
            raise DataError(f"{parameter} takes column names and positions, not {entry!r}.")
        elif not -len(names) <= entry < len(names):
            raise DataError(f"{parameter} has position {entry}, but X has {len(names)} columns.")
        else:
            positions.add(int(entry) % len(names))
    return positions

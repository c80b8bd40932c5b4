"""Learn the columns of a training table."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgbdt.data.tables import text
from mgbdt.data.tables.categories import Levels, count_levels, distinct_levels
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.dates import median_year
from mgbdt.data.tables.magnitudes import choose_scales
from mgbdt.data.tables.sources import Table
from mgbdt.errors import DataError


def learn_columns(
    table: Table,
    categorical: Sequence[str | int] | None,
    free_text: Sequence[str | int] | None = None,
) -> tuple[Column, ...]:
    """What each column of a training table holds."""
    names = table.names
    chosen, worded = find_positions(categorical, names), find_positions(free_text, names, "text")
    for position in worded:
        if position in chosen:
            raise DataError(f"Column {names[position]!r} is in both text and categorical.")
        if (kind := table.cells(position).kind) not in ("text", "empty"):
            raise DataError(f"text names column {names[position]!r}, but it holds {kind}s.")
    chosen |= worded

    def learn(at: int) -> Column:
        cells = table.cells(at)
        return learn_column(cells, names[at], at in chosen, find_order(table, at, cells))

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


def learn_column(cells: Cells, name: str, categorical: bool, order: Levels = ()) -> Column:
    """One column, with its text read as numbers or dates if it plainly is."""
    categorical = categorical or cells.declared_categorical
    if cells.kind == "text" and not categorical:
        cells = text.interpret(cells, name)
    column = Column(name, cells.kind, cells.has_gaps, day_first=cells.day_first)
    if column.holds_dates:
        column = replace(column, time_zone=cells.time_zone, is_naive=not cells.time_zone)
        column = replace(column, middle_year=cells.middle_year or median_year(cells.values))
    if categorical or cells.kind == "text":
        column = column.with_levels(*count_levels(cells))
        return replace(column, order=order) if column.levels else column
    places = cells.indices
    return replace(column, scale=choose_scales(cells.values[places[places >= 0], None])[0])


def find_order(table: Table, position: int, cells: Cells) -> Levels:
    """A column's categories from lowest to highest, if it has an ordered category type."""
    return distinct_levels(table.order(position)) if cells.declared_categorical else ()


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

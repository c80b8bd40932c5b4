"""A ranker's queries: the column that says which rows are compared with each other."""

from dataclasses import replace

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.errors import DataError, SpecError
from mgbdt.types import HostArray


def find_query(schema: Schema, query: str | int) -> int:
    """The position of the column that the `query` parameter names."""
    (position,) = find_positions([query], [column.name for column in schema.columns], "query")
    return position


def declare_query(schema: Schema, query: str | int) -> Schema:
    """The schema in which this column is no feature, takes any value, and keeps none."""
    columns, at = list(schema.columns), find_query(schema, query)
    if len(columns) == 1:
        raise DataError(f"X has no column to learn from beside the query, {columns[at].name!r}.")
    columns[at] = replace(columns[at], levels=(None,), order=(), form="mixed", unseen_is_rare=False)
    return replace(schema, columns=tuple(columns), ignored=(*schema.ignored, at))


def read_queries(schema: Schema, X: object, query: str | int) -> HostArray:
    """Each row's query, numbered from 0."""
    if (at := find_query(schema, query)) not in schema.ignored:
        raise SpecError(
            f"This ranker was fitted with another query than {query!r}. To change the query, fit "
            "it again with warm_start=False."
        )
    cells = schema.aligned(X).cells(at)
    is_distinct = cells.kind == "text"
    numbers = np.arange(len(cells.values)) if is_distinct else _numbered(cells.values)
    numbers = cells.per_row(numbers, -1)
    if len(missing := np.flatnonzero(numbers < 0)):
        raise DataError(
            f"The query, column {schema.columns[at].name!r}, is missing in {len(missing):,} rows, "
            f"the first at position {missing[0]}. Fill it in, or drop those rows."
        )
    return numbers


def with_queries(rows: Examples, queries: HostArray) -> Examples:
    """The rows with their queries, which are also their groups unless they have larger ones."""
    groups = queries if rows.groups is None else rows.groups
    if rows.groups is None and (subjects := rows.found_groups) is not None and np.ptp(subjects):
        # A row whose subject is missing or new has a number of its own, so it follows its query.
        is_alone = np.bincount(subjects)[subjects] == 1
        groups = _numbered(np.where(is_alone, len(subjects) + queries, subjects))
    if (row := _first_to_differ(groups, queries)) is not None:
        raise DataError(
            f"The query of row {row} lies in several groups or subjects, but the inner folds must "
            "keep each query whole. Give all of a query's rows the same one."
        )
    counted = np.flatnonzero(rows.is_counted)
    weights = np.ones(len(counted)) if rows.weights is None else rows.weights[counted]
    if (row := _first_to_differ(weights, queries[counted])) is not None:
        raise DataError(
            f"sample_weight varies within the query of row {counted[row]}. A ranker weighs whole "
            "queries, so give their rows one weight, or 0 to leave a row out."
        )
    return replace(rows, queries=queries, groups=groups)


def require_comparisons(rows: Examples, held: Examples | None) -> None:
    """Refuse rows that show no order, or too few queries to hold one out."""
    assert rows.queries is not None
    if not _shows_order(rows):
        raise DataError(
            "No query has two rows with different grades, so there is no order to learn. Check "
            "that query names the right column."
        )
    if np.ptp(rows.queries[rows.is_counted]) == 0:
        raise DataError("All rows belong to one query, but a ranker needs at least two.")
    if held and not _shows_order(held):
        raise DataError(
            "No query of the eval_set has two rows with different grades, so it can't show when "
            "to stop. Add other queries."
        )


def _shows_order(rows: Examples) -> bool:
    assert rows.queries is not None
    counted = rows.is_counted
    return _first_to_differ(rows.target[counted], rows.queries[counted]) is not None


def _numbered(values: HostArray) -> HostArray:
    return np.unique(values, return_inverse=True)[1]


def _first_to_differ(values: HostArray, queries: HostArray) -> int | None:
    """The first row whose value is not that of its query's first row."""
    _, firsts, numbers = np.unique(queries, return_index=True, return_inverse=True)
    return next(iter(np.nonzero(values != values[firsts][numbers])[0].tolist()), None)

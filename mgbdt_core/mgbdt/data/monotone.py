"""Read `monotone_constraints`."""

from numbers import Real
from typing import Any

from mgbdt.data.features import Features
from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.errors import DataError, SpecError

_NAME = "monotone_constraints"


def read_constraints(given: Any, schema: Schema) -> dict[int, int]:
    """The sign of each constrained column, by its position in the user's table."""
    if given is None:
        return {}
    names, signs = [column.name for column in schema.columns], dict[int, int]()
    for column, sign in _pairs(given, len(names)):
        if isinstance(sign, bool) or not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise SpecError(
                f"{_NAME} gives {column!r} the sign {sign!r}. Use 1 for a prediction that never "
                "falls as the column grows, -1 for one that never rises, or 0."
            )
        if schema.names is None and isinstance(column, str) and column.isdecimal():
            column = int(column)  # A config file's keys are text.
        (position,) = find_positions([column], names, _NAME)
        if signs.setdefault(position, int(float(sign))) != sign:
            raise SpecError(f"{_NAME} gives column {names[position]!r} two signs.")
        if sign and schema.columns[position].is_categorical and not schema.columns[position].order:
            raise DataError(
                f"{_NAME} names {names[position]!r}, which holds categories or text, and so has "
                "no order. Give it as numbers or as an ordered category, or leave it free."
            )
    return {position: sign for position, sign in signs.items() if sign}


def feature_signs(constraints: dict[int, int], features: Features) -> tuple[int, ...]:
    """A sign for each column of the encoded table, or none if nothing is constrained."""
    signs, seen = [0] * len(features), set()
    for at, feature in enumerate(features):
        for source in constraints.keys() & feature.sources:
            if source in seen or len(feature.sources) > 1:
                raise SpecError(f"{_NAME} can't hold, as the model also reads {feature.name!r}.")
            signs[at] = constraints[source]
            seen.add(source)
    return tuple(signs) if constraints else ()


def _pairs(given: Any, n_columns: int) -> list[tuple[Any, Any]]:
    if hasattr(given, "items"):  # A dict, or a pandas Series.
        return list(given.items())
    if isinstance(given, str) or not hasattr(given, "__len__"):
        raise SpecError(f'{_NAME} is a dict such as {{"age": 1}}, or a list, not {given!r}.')
    if len(given) != n_columns:
        raise DataError(f"{_NAME} has {len(given)} signs, but X has {n_columns} columns.")
    return list(enumerate(given))

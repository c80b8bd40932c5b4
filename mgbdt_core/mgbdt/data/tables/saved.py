"""A column as a model file holds it, and the checks that it must pass to be loaded."""

from base64 import b64decode, b64encode
from dataclasses import fields, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from mgbdt.data.tables.categories import Levels, find_form
from mgbdt.data.tables.column import MAX_LEVELS, Column
from mgbdt.data.tables.digests import KEY_BYTES, MAX_SALT
from mgbdt.data.tables.magnitudes import UNSCALED, NumberScale
from mgbdt.types import State

_NOT_SAVED = ("name", "scale", "is_categorical", "rare_rows", "n_single")
_DEFAULTS = {each.name: each.default for each in fields(Column) if each.name not in _NOT_SAVED}
_DEFAULTS |= UNSCALED._asdict()


def dump_column(column: Column, label: str | int) -> State:
    """The column's fields that differ from their defaults. Only categories have `levels`."""
    values = vars(column) | column.scale._asdict()
    state = {name: values[name] for name in _DEFAULTS if values[name] != _DEFAULTS[name]}
    if column.is_categorical:
        state |= {"levels": _dump_levels(column.levels), "form": column.form}
    if column.order:
        state["order"] = _dump_levels(column.order)
    return {"label": label, **state}


def load_column(state: State) -> Column:
    """The reverse of `dump_column`. Raises ValueError if no column could have given it."""
    if type(state["label"]) not in (str, int) or state.keys() - {"label", *_DEFAULTS}:
        raise ValueError(f"column {state['label']!r} has a wrong label or an unknown field")
    values = {name: state.get(name, default) for name, default in _DEFAULTS.items()}
    scale = NumberScale(*map(values.pop, NumberScale._fields))
    values |= {name: _load_levels(values[name]) for name in ("levels", "order")}
    values["earlier_levels"] = tuple(values["earlier_levels"])
    values["is_categorical"] = state.get("levels") is not None
    column = Column(str(state["label"]), scale=scale, **values)
    _types().validate_python(column)
    _check(column)
    if column.is_categorical and "form" not in state:  # Older files spell out every level.
        return replace(column, form=find_form(column.levels))
    return column


def _dump_levels(levels: Levels) -> list[Any]:
    """A digest is written as base64, in a list that sets it apart from a category of text."""
    return [[b64encode(each).decode()] if isinstance(each, bytes) else each for each in levels]


def _load_levels(saved: Any) -> Levels:
    if not isinstance(saved, list | tuple | None):
        raise ValueError("a column's levels are not a list")
    return tuple(b64decode(each[0]) if isinstance(each, list) else each for each in saved or ())


@cache
def _types() -> TypeAdapter[Column]:
    return TypeAdapter(Column)


def _check(column: Column) -> None:
    levels, (offset, exponent, log_tails) = column.levels, column.scale
    sizes = {len(level) for level in levels + column.order if isinstance(level, bytes)}
    spelled = [level for level in levels if not isinstance(level, bytes)]
    times = [offset, *spelled] if column.holds_times else []
    faults = {
        "has too many levels, or repeats one": not len(levels) == len(set(levels)) <= MAX_LEVELS,
        "has a damaged digest": sizes - {KEY_BYTES, 2 * KEY_BYTES},
        "has an impossible salt": not 0 <= column.salt <= MAX_SALT,
        "is text without levels": column.kind == "text" and not column.is_categorical,
        "has no values at all": column.is_categorical and not (levels or column.has_gaps),
        "is ordinal, but out of order": column.is_ordinal and levels != column.order,
        "had more levels before": any(not 0 <= n <= len(levels) for n in column.earlier_levels),
        "has both levels and a scale": column.is_categorical and column.scale != UNSCALED,
        "has an impossible exponent": abs(exponent) > (1100 if log_tails else 0),
        "has a time zone but no instants": column.time_zone and column.kind != "datetime",
        "has an impossible time": any(isinstance(t, str) or abs(t or 0) > 2**63 for t in times),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"column {column.name!r} {fault}")

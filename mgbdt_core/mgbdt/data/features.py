"""`Feature`: what one column of an encoded table stands for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from mgbdt.data.tables import OneHot


@dataclass(frozen=True)
class Feature:
    """One input of a layer that reads the table."""

    name: str
    sources: tuple[int, ...]
    """The positions of the user's columns that it is computed from."""
    kind: Literal["number", "indicator", "code"] = "number"
    """A category's indicator is 0 or 1. Its code is its rank by frequency, or NaN if unknown."""
    category: str = ""
    """The name of an indicator's or a code's column."""


Features: TypeAlias = tuple[Feature, ...]


def describe(one_hot: OneHot) -> Features:
    """The columns of `one_hot.encode`."""
    columns, found = one_hot.schema.columns, []
    for name, source, is_indicator in zip(
        one_hot.names, one_hot.sources.tolist(), one_hot.is_indicator, strict=True
    ):
        column = columns[source]
        if is_indicator or column.is_categorical:
            kind: Literal["indicator", "code"] = "indicator" if is_indicator else "code"
            found.append(Feature(name, (source,), kind, column.name))
        else:
            found.append(Feature(name, (source,)))
    return tuple(found)


def plain_numbers(count: int) -> Features:
    """The features of a matrix about which nothing more is known."""
    return tuple(Feature(f"x{at}", (at,)) for at in range(count))

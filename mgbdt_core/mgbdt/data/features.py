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
    dates = dict(zip(one_hot.date_places, one_hot.schema.dates, strict=True))
    for at, (name, source) in enumerate(zip(one_hot.names, one_hot.sources.tolist(), strict=True)):
        if one_hot.is_indicator[at] or one_hot.is_code[at]:
            kind: Literal["indicator", "code"] = "code" if one_hot.is_code[at] else "indicator"
            found.append(Feature(name, (source,), kind, columns[source].name))
        else:
            since = dates[at].since if at in dates else None
            found.append(Feature(name, (source,) if since is None else (source, since)))
    return tuple(found)


def plain_numbers(count: int) -> Features:
    """The features of a matrix about which nothing more is known."""
    return tuple(Feature(f"x{at}", (at,)) for at in range(count))

"""`Feature`: what one column of an encoded table stands for."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from mgbdt.data.tables.column import Column


@dataclass(frozen=True)
class Feature:
    """One input of a layer that reads the table."""

    name: str
    sources: tuple[int, ...]
    """The positions of the user's columns behind it. Importances credit the first."""
    kind: Literal["number", "indicator", "code"] = "number"
    """A category's indicator is 0 or 1. Its code is its rank by frequency, or NaN if unknown."""
    category: str = ""
    """The name of an indicator's or a code's column."""
    column: "Column | None" = field(default=None, compare=False, repr=False)
    """How the user's column is read, unless the feature is derived."""


Features: TypeAlias = tuple[Feature, ...]


def plain_numbers(count: int) -> Features:
    """The features of a matrix about which nothing more is known."""
    return tuple(Feature(f"x{at}", (at,)) for at in range(count))

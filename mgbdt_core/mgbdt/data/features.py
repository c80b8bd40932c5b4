"""`Feature`: what one column of an encoded table stands for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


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


Features: TypeAlias = tuple[Feature, ...]


def plain_numbers(count: int) -> Features:
    """The features of a matrix about which nothing more is known."""
    return tuple(Feature(f"x{at}", (at,)) for at in range(count))

"""`Body`: what a loop repeats."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgbdt.graph.graph import Value


@dataclass(frozen=True)
class Body:
    """The ends of a child graph, as an attribute of `Scan` or `Loop`."""

    inputs: Mapping["Value", int]
    """Each with its number of axes, which runtimes need to be told."""
    outputs: Mapping["Value", int]

"""`Body`: what a loop repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgbdt.onnx.graph import Value


@dataclass(frozen=True)
class Body:
    """The ends of a child graph, as an attribute of `Scan` or `Loop`."""

    inputs: Sequence["Value"]
    outputs: Sequence["Value"]
    n_scalars: int = 0
    """How many of the first inputs are single numbers, which a `Loop` must be told."""

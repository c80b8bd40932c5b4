"""The settings of a `shapes` layer."""

from typing import Annotated, Literal

from pydantic import Field

from mgbdt.specs import Growth, LayerSpec

Pairs = Annotated[int, Field(ge=0, le=100)]
RangeCount = Annotated[int, Field(ge=2, le=254)]


class ShapesLayerSpec(LayerSpec):
    """A sum of tables: one for each column, and one for each of a few pairs of columns."""

    kind: Literal["shapes"] = "shapes"
    pairs: Pairs = 30
    """The most pairs. The first epoch has none, and the next ones add two, four and so on."""
    ranges: RangeCount = 64
    """The most ranges in a column's own table."""
    pair_ranges: Annotated[int, Field(ge=2, le=64)] = 48
    """The most ranges along each side of a pair's table."""
    trees: Growth = Growth(rounds=25, learning_rate=0.25, max_depth=3, l2=2, min_leaf_weight=0.001)
    """The boosted trees whose splits place the ranges and suggest pairs. They take four steps."""

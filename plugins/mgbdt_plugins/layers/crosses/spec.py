"""The crosses layer's settings."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from mgbdt.specs import LayerSpec


class CrossesLayerSpec(LayerSpec):
    """Adds target statistics of categories and of combinations of columns, and arithmetic pairs."""

    kind: Literal["crosses"] = "crosses"
    max_crosses: Annotated[int, Field(ge=0, le=256)] = 32
    """The most combinations to keep. The target encoding of a large category doesn't count."""
    max_order: Annotated[int, Field(ge=1, le=8)] = 4
    """The most columns in a combination."""
    max_pairs: Annotated[int, Field(ge=0, le=256)] = 8
    """The most sums, differences, products and ratios of two numbers to keep."""
    max_columns: Annotated[int, Field(ge=1, le=64)] = 14
    """How many of the most important columns are tried, for combinations and for pairs."""
    threshold: PositiveFloat = 3.5
    """The evidence that a combination or pair needs to be kept, in standard errors."""

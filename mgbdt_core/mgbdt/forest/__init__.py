"""The one forest format, and its predictor."""

from mgbdt.forest.forest import Forest, Tree

__all__ = ["Forest", "Tree"]

"""A sum of small tables: one for each column, and one for each of a few pairs."""

from mgbdt_plugins.layers.shapes.layer import ShapesLayer

__all__ = ["ShapesLayer"]

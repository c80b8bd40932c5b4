"""A layer of lookup trees over combinations of columns, and of arithmetic on pairs of them."""

from mgbdt_plugins.layers.crosses.layer import CrossesLayer
from mgbdt_plugins.layers.crosses.spec import CrossesLayerSpec

__all__ = ["CrossesLayer", "CrossesLayerSpec"]

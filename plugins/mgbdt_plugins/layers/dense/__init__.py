"""A block of dense layers, trained by minibatches."""

from mgbdt_plugins.layers.dense.layer import DenseLayer
from mgbdt_plugins.layers.dense.spec import DenseLayerSpec

__all__ = ["DenseLayer", "DenseLayerSpec"]

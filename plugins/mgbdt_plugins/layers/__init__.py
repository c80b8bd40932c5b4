"""The built-in layers."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.layers.additive import AdditiveLayer
from mgbdt_plugins.layers.blend import BlendLayer
from mgbdt_plugins.layers.calendar import CalendarLayer
from mgbdt_plugins.layers.crosses import CrossesLayer
from mgbdt_plugins.layers.dense import DenseLayer
from mgbdt_plugins.layers.history import HistoryLayer
from mgbdt_plugins.layers.linear import LinearLayer
from mgbdt_plugins.layers.pooled_trees import PooledTreesLayer
from mgbdt_plugins.layers.shapes import ShapesLayer
from mgbdt_plugins.layers.text import TextLayer
from mgbdt_plugins.layers.trees import ResidualTreeLayer, TreeLayer


@hookimpl
def register_layers(register: Register) -> None:
    register(AdditiveLayer)
    register(BlendLayer)
    register(CrossesLayer)
    register(DenseLayer)
    register(LinearLayer)
    register(PooledTreesLayer)
    register(ResidualTreeLayer)
    register(ShapesLayer)
    register(TreeLayer)


@hookimpl
def register_features(register: Register) -> None:
    register(CalendarLayer)
    register(HistoryLayer)
    register(TextLayer)

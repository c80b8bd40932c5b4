"""A table layer that pools the events of related tables."""

from mgbdt_plugins.layers.history.layer import HistoryLayer, HistorySpec

__all__ = ["HistoryLayer", "HistorySpec"]

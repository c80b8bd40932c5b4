"""A table layer that turns free text into a few scores."""

from mgbdt_plugins.layers.text.layer import TextLayer, TextSpec

__all__ = ["TextLayer", "TextSpec"]

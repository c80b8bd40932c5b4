"""Finds implementations by name. Built-ins and third parties register in the same way."""

from mgbdt.registry.defaults import default
from mgbdt.registry.hooks import hookimpl
from mgbdt.registry.manager import available, find, plugged_in, registry

__all__ = ["available", "default", "find", "hookimpl", "plugged_in", "registry"]

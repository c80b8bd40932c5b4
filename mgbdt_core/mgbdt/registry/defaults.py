"""Which plugin fills a role when the user doesn't say. The presets' package holds the answers."""

from copy import deepcopy
from functools import cache
from importlib.metadata import entry_points
from typing import Any


def default(role: str) -> Any:
    """The settings of the plugin that fills a role, such as `"backend"`, as a spec takes them."""
    return deepcopy(_table()[role])


@cache
def _table() -> Any:
    return entry_points(group="mgbdt.defaults")["defaults"].load()

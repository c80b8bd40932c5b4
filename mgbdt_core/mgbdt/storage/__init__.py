"""The model file."""

from mgbdt.storage.atomic import replacing
from mgbdt.storage.saveable import Saveable
from mgbdt.storage.state import checked_array

__all__ = ["Saveable", "checked_array", "replacing"]

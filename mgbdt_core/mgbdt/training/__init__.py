"""The training loop and its parts."""

from typing import TYPE_CHECKING

from mgbdt.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from mgbdt.training.monitor import Callback, Epoch
else:
    __getattr__, __dir__ = lazy_names(__name__, {"Callback": "monitor", "Epoch": "monitor"})

__all__ = ["Callback", "Epoch"]

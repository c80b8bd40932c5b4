"""The training loop and its parts."""

from mgbdt.training.booster import Booster
from mgbdt.training.monitor import Callback, Epoch

__all__ = ["Booster", "Callback", "Epoch"]

"""The training loop and its parts."""

from mgbdt.training.monitor import Callback, Epoch

__all__ = ["Callback", "Epoch"]

"""Boosted trees as a layer of a PyTorch network. Nothing else in mgbdt imports PyTorch."""

from mgbdt.errors import import_extra

import_extra("torch", "mgbdt.torch")

from mgbdt.torch.layer import TreeLayer  # noqa: E402

__all__ = ["TreeLayer"]

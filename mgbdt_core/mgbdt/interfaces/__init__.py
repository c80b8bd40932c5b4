"""What a plugin implements."""

from mgbdt.interfaces.backend import TreeBackend
from mgbdt.interfaces.component import Component
from mgbdt.interfaces.inverse import InverseMap
from mgbdt.interfaces.layer import Layer, Site, Target
from mgbdt.interfaces.loss import Loss, Objective
from mgbdt.interfaces.strategy import Activations, PseudoLabelStrategy

__all__ = [
    "Activations",
    "Component",
    "InverseMap",
    "Layer",
    "Loss",
    "Objective",
    "PseudoLabelStrategy",
    "Site",
    "Target",
    "TreeBackend",
]

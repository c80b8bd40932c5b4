"""Frozen descriptions of a model. They hold settings, never anything learned."""

from mgbdt.specs.base import ComponentSpec, Spec
from mgbdt.specs.families import (
    BackendSpec,
    FinisherSpec,
    Growth,
    ImporterSpec,
    InverseSpec,
    LayerSpec,
    LossSpec,
    PresetSpec,
    RegularizerSpec,
    SolverSpec,
    StrategySpec,
    TableLayerSpec,
    TaskSpec,
)
from mgbdt.specs.interactions import Interactions
from mgbdt.specs.model import BranchSpec, ChainSpec, MaskingSpec, ModelSpec

__all__ = [
    "BackendSpec",
    "BranchSpec",
    "ChainSpec",
    "ComponentSpec",
    "FinisherSpec",
    "Growth",
    "ImporterSpec",
    "Interactions",
    "InverseSpec",
    "LayerSpec",
    "LossSpec",
    "MaskingSpec",
    "ModelSpec",
    "PresetSpec",
    "RegularizerSpec",
    "SolverSpec",
    "Spec",
    "StrategySpec",
    "TableLayerSpec",
    "TaskSpec",
]

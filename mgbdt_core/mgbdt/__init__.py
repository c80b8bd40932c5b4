"""Multi-layered gradient boosted trees, and convex regularisation of tree ensembles."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from mgbdt.censored import CensoredRegressor, CompetingRisks
from mgbdt.convex import regularize
from mgbdt.estimators import MGBDTAutoencoder, MGBDTClassifier, MGBDTImputer, MGBDTRegressor
from mgbdt.estimators.config import from_config
from mgbdt.forest import Forest
from mgbdt.importing import as_forest
from mgbdt.registry import available, hookimpl
from mgbdt.semi_supervised import SemiSupervisedClassifier, SemiSupervisedRegressor
from mgbdt.specs import ModelSpec
from mgbdt.storage import load

if TYPE_CHECKING:
    from mgbdt import plot
    from mgbdt.onnx import to_onnx

__version__ = version("mgbdt")

__all__ = [
    "CensoredRegressor",
    "CompetingRisks",
    "Forest",
    "MGBDTAutoencoder",
    "MGBDTClassifier",
    "MGBDTImputer",
    "MGBDTRegressor",
    "ModelSpec",
    "SemiSupervisedClassifier",
    "SemiSupervisedRegressor",
    "as_forest",
    "available",
    "from_config",
    "hookimpl",
    "load",
    "plot",
    "regularize",
    "to_onnx",
]


def __getattr__(name: str) -> Any:
    """Plots and export are imported on first use."""
    if name == "plot":
        return import_module("mgbdt.plot")
    if name == "to_onnx":
        return import_module("mgbdt.onnx").to_onnx
    raise AttributeError(f"module 'mgbdt' has no attribute {name!r}")

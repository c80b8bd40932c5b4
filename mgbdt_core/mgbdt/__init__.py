"""Multi-layered gradient boosted trees, and convex regularisation of tree ensembles."""

from importlib.metadata import version

from mgbdt.config import from_config
from mgbdt.estimators import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from mgbdt.forest import Forest
from mgbdt.registry import available, hookimpl
from mgbdt.specs import ModelSpec
from mgbdt.storage import load

__version__ = version("mgbdt")

__all__ = [
    "Forest",
    "MGBDTAutoencoder",
    "MGBDTClassifier",
    "MGBDTRegressor",
    "ModelSpec",
    "available",
    "from_config",
    "hookimpl",
    "load",
]

"""Multi-layered gradient boosted trees, and convex regularisation of tree ensembles."""

from importlib.metadata import version

from mgbdt.censored import CensoredRegressor
from mgbdt.config import from_config
from mgbdt.convex import regularize
from mgbdt.estimators import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from mgbdt.forest import Forest
from mgbdt.importing import as_forest
from mgbdt.registry import available, hookimpl
from mgbdt.semi_supervised import SemiSupervisedClassifier, SemiSupervisedRegressor
from mgbdt.specs import ModelSpec
from mgbdt.storage import load

__version__ = version("mgbdt")

__all__ = [
    "CensoredRegressor",
    "Forest",
    "MGBDTAutoencoder",
    "MGBDTClassifier",
    "MGBDTRegressor",
    "ModelSpec",
    "SemiSupervisedClassifier",
    "SemiSupervisedRegressor",
    "as_forest",
    "available",
    "from_config",
    "hookimpl",
    "load",
    "regularize",
]

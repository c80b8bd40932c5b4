"""Multi-layered gradient boosted trees, and convex regularisation of tree ensembles."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from mgbdt.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from mgbdt import plot
    from mgbdt.censored import CensoredRegressor, CompetingRisks
    from mgbdt.convex import regularize
    from mgbdt.data.related import Related
    from mgbdt.estimators.autoencoder import MGBDTAutoencoder
    from mgbdt.estimators.classifier import MGBDTClassifier
    from mgbdt.estimators.config import from_config
    from mgbdt.estimators.imputer import MGBDTImputer
    from mgbdt.estimators.loading import load
    from mgbdt.estimators.ranker import MGBDTRanker
    from mgbdt.estimators.regressor import MGBDTRegressor
    from mgbdt.forest import Forest
    from mgbdt.importing import as_forest
    from mgbdt.onnx import to_onnx
    from mgbdt.registry import available, hookimpl
    from mgbdt.semi_supervised import SemiSupervisedClassifier, SemiSupervisedRegressor
    from mgbdt.specs import ModelSpec
else:
    __getattr__, __dir__ = lazy_names(
        __name__,
        {
            "CensoredRegressor": "censored",
            "CompetingRisks": "censored",
            "Forest": "forest",
            "MGBDTAutoencoder": "estimators.autoencoder",
            "MGBDTClassifier": "estimators.classifier",
            "MGBDTImputer": "estimators.imputer",
            "MGBDTRanker": "estimators.ranker",
            "MGBDTRegressor": "estimators.regressor",
            "ModelSpec": "specs",
            "Related": "data.related",
            "SemiSupervisedClassifier": "semi_supervised",
            "SemiSupervisedRegressor": "semi_supervised",
            "as_forest": "importing",
            "available": "registry",
            "from_config": "estimators.config",
            "hookimpl": "registry",
            "load": "estimators.loading",
            "regularize": "convex",
            "to_onnx": "onnx",
        },
    )

__version__ = version("mgbdt")

__all__ = [
    "CensoredRegressor",
    "CompetingRisks",
    "Forest",
    "MGBDTAutoencoder",
    "MGBDTClassifier",
    "MGBDTImputer",
    "MGBDTRanker",
    "MGBDTRegressor",
    "ModelSpec",
    "Related",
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

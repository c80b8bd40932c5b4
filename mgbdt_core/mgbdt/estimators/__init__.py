"""scikit-learn estimators."""

from typing import TYPE_CHECKING

from mgbdt.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from mgbdt.estimators.autoencoder import MGBDTAutoencoder
    from mgbdt.estimators.classifier import MGBDTClassifier
    from mgbdt.estimators.imputer import MGBDTImputer
    from mgbdt.estimators.ranker import MGBDTRanker
    from mgbdt.estimators.regressor import MGBDTRegressor
else:
    __getattr__, __dir__ = lazy_names(
        __name__,
        {
            "MGBDTAutoencoder": "autoencoder",
            "MGBDTClassifier": "classifier",
            "MGBDTImputer": "imputer",
            "MGBDTRanker": "ranker",
            "MGBDTRegressor": "regressor",
        },
    )

__all__ = ["MGBDTAutoencoder", "MGBDTClassifier", "MGBDTImputer", "MGBDTRanker", "MGBDTRegressor"]

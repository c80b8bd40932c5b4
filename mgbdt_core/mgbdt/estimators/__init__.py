"""scikit-learn estimators."""

from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.estimators.imputer import MGBDTImputer
from mgbdt.estimators.regressor import MGBDTRegressor

__all__ = ["MGBDTAutoencoder", "MGBDTClassifier", "MGBDTImputer", "MGBDTRegressor"]

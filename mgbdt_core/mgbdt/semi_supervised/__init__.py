"""Estimators that also learn from unlabelled rows."""

from mgbdt.semi_supervised.estimators import SemiSupervisedClassifier, SemiSupervisedRegressor

__all__ = ["SemiSupervisedClassifier", "SemiSupervisedRegressor"]

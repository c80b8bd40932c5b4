"""What a fitted model relies on."""

from mgbdt.estimators.inspection.importances import FeatureImportances

__all__ = ["FeatureImportances"]

"""What a fitted model relies on."""

from mgbdt.inspection.importances import FeatureImportances

__all__ = ["FeatureImportances"]

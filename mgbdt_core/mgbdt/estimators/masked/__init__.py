"""Predict each cell from the rest of its row, to fill missing values and to find anomalies."""

from mgbdt.estimators.masked.anomalies import Blame, Detector
from mgbdt.estimators.masked.filler import Filler

__all__ = ["Blame", "Detector", "Filler"]

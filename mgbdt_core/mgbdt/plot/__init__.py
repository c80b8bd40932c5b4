"""Plots of fitted models. Each function draws on given or new axes, and returns them."""

from mgbdt.plot.calibration import survival_calibration
from mgbdt.plot.curves import learning_curves, survival_curves
from mgbdt.plot.effects import corrections, drift, importances, report
from mgbdt.plot.evaluations import actual_against_expected, calibration_curve, gains_curve
from mgbdt.plot.explanations import explanation
from mgbdt.plot.reconstructions import reconstructions
from mgbdt.plot.representations import layers, representation
from mgbdt.plot.terms import terms

__all__ = [
    "actual_against_expected",
    "calibration_curve",
    "corrections",
    "drift",
    "explanation",
    "gains_curve",
    "importances",
    "layers",
    "learning_curves",
    "reconstructions",
    "report",
    "representation",
    "survival_calibration",
    "survival_curves",
    "terms",
]

"""Regression on censored targets: the estimator, helpers that make bounds, and scorers."""

from mgbdt.censored.regressor import CensoredRegressor
from mgbdt.censored.scoring import (
    concordance_index,
    concordance_scorer,
    integrated_brier_score,
    neg_brier_scorer,
    neg_mae_scorer,
    one_sided_mae,
)
from mgbdt.censored.targets import from_cap, from_survival

__all__ = [
    "CensoredRegressor",
    "concordance_index",
    "concordance_scorer",
    "from_cap",
    "from_survival",
    "integrated_brier_score",
    "neg_brier_scorer",
    "neg_mae_scorer",
    "one_sided_mae",
]

"""Survival analysis and censored regression: estimators, their targets, and scores."""

from mgbdt.censored.competing import CompetingRisks
from mgbdt.censored.regressor import CensoredRegressor
from mgbdt.censored.risk import as_risk_model
from mgbdt.censored.scoring import (
    concordance_index,
    concordance_scorer,
    incidence_brier_score,
    integrated_brier_score,
    neg_brier_scorer,
    neg_mae_scorer,
    one_sided_mae,
)
from mgbdt.censored.targets import from_cap, from_causes, from_survival

__all__ = [
    "CensoredRegressor",
    "CompetingRisks",
    "as_risk_model",
    "concordance_index",
    "concordance_scorer",
    "from_cap",
    "from_causes",
    "from_survival",
    "incidence_brier_score",
    "integrated_brier_score",
    "neg_brier_scorer",
    "neg_mae_scorer",
    "one_sided_mae",
]

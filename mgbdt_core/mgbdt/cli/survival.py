"""What `predict` and `evaluate` add for survival models."""

from typing import Any

import numpy as np

from mgbdt.censored import CompetingRisks, concordance_index, one_sided_mae
from mgbdt.censored.base import SurvivalEstimator
from mgbdt.cli.arguments import UsageError
from mgbdt.types import HostArray


def curve_columns(model: Any, X: Any, times: list[float]) -> list[tuple[str, HostArray]]:
    """Survival at each time and, for competing risks, each cause's incidence."""
    if not isinstance(model, SurvivalEstimator):
        raise UsageError(f"--times doesn't apply to this {type(model).__name__}.")
    curves = {"survival": model.predict_survival(X, times)}
    if isinstance(model, CompetingRisks):
        by_cause = zip(model.causes_, model.predict_incidence(X, times).swapaxes(0, 1), strict=True)
        curves |= {f"incidence_{cause}": chances for cause, chances in by_cause}
    return [
        (f"{name}_{time:.15g}", chances[:, at])
        for name, chances in curves.items()
        for at, time in enumerate(times)
    ]


def survival_scores(model: SurvivalEstimator, X: Any, y: Any, weights: HostArray) -> dict[str, Any]:
    """A median that isn't reached counts as the end of follow-up."""
    scores = {"concordance": concordance_index(y, -model.predict_risk(X), weights)}
    if not isinstance(model, CompetingRisks):
        medians = np.minimum(model.predict(X), model.horizon_)
        scores["one_sided_mae"] = one_sided_mae(y, medians, weights)
    elif "entry" not in y.dtype.names:
        scores["brier_score"] = -model.score(X, y, weights)
    return scores

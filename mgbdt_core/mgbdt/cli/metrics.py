"""What `evaluate` reports for each kind of model."""

from typing import Any

import numpy as np

from mgbdt.censored import CompetingRisks, concordance_index, one_sided_mae
from mgbdt.censored.base import SurvivalEstimator
from mgbdt.cli.roles import Roles
from mgbdt.data.examples import read_weights
from mgbdt.data.targets import read_flags
from mgbdt.errors import DataError
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.reporting.scores import class_flags, class_scores, label_scores, number_scores
from mgbdt.semi_supervised import SemiSupervisedClassifier
from mgbdt.types import HostArray


def measure(model: Any, X: Any, roles: Roles) -> dict[str, Any]:
    """Rows without a label, which only a semi-supervised model allows, don't count."""
    y, weights = roles.read_target(model), read_weights(roles.numbers("weight"), len(X))
    weights = np.ones(len(X)) if weights is None else weights
    offset = roles.offset(model)
    if y is None:
        error = np.average(model.reconstruction_error(X).mean(axis=1), weights=weights)
        return {"rows": len(X), "reconstruction_error": error}
    if model.saved_as == "ranker":
        return {"rows": len(X), model._task.metric_name.lower(): model.score(X, y, weights)}
    if isinstance(model, SurvivalEstimator):
        return {"rows": len(X), **_survival(model, X, y, weights)}
    if isinstance(model, MGBDTClassifier) and (y.ndim == 2 or model.predict(X[:1]).ndim == 2):
        return {"rows": len(X), **_label_sets(model, X, y, weights, roles.targets)}
    if hasattr(model, "classes_"):
        unlabelled = (None, -1, "-1") if isinstance(model, SemiSupervisedClassifier) else ()
        known, scorer = np.array([label not in unlabelled for label in y]), _classes
    else:
        known, scorer = ~np.isnan(y.reshape(len(y), -1)[:, 0]), _numbers
    if not known.any():
        raise DataError(f"Column {roles.targets[0]!r} has no labelled row.")
    scores = scorer(model, X.filter(known), y[known], weights[known], roles.targets, **offset)
    return {"rows": int(known.sum()), **scores}


def _classes(
    model: Any, X: Any, y: HostArray, weights: HostArray, names: list[str]
) -> dict[str, Any]:
    flags = class_flags(y, model.classes_, f"Column {names[0]!r}")
    return class_scores(flags, model.predict_proba(X), weights)


def _label_sets(
    model: Any, X: Any, y: HostArray, weights: HostArray, names: list[str]
) -> dict[str, Any]:
    if (predicted := model.predict(X[:1])).shape[1:] != y.shape[1:]:
        raise DataError(f"The model has {predicted.size} targets, but --target names {names}.")
    return label_scores(read_flags(y), model.predict_proba(X), weights)


def _numbers(
    model: Any, X: Any, y: HostArray, weights: HostArray, names: list[str], **offset: HostArray
) -> dict[str, Any]:
    truth, predicted = y.reshape(len(y), -1), model.predict(X, **offset).reshape(len(y), -1)
    if predicted.shape != truth.shape:
        raise DataError(f"The model has {predicted.shape[1]} targets, but --target names {names}.")
    return {
        key: dict(zip(names, each, strict=True)) if len(names) > 1 else each[0]
        for key, each in number_scores(truth, predicted, weights).items()
    }


def _survival(model: SurvivalEstimator, X: Any, y: Any, weights: HostArray) -> dict[str, Any]:
    """A median that isn't reached counts as the end of follow-up."""
    scores = {"concordance": concordance_index(y, -model.predict_risk(X), weights)}
    if not isinstance(model, CompetingRisks):
        medians = np.minimum(model.predict(X), model.horizon_)
        scores["one_sided_mae"] = one_sided_mae(y, medians, weights)
    elif "entry" not in y.dtype.names:
        scores["brier_score"] = -model.score(X, y, weights)
    return scores

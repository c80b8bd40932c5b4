"""What `evaluate` reports for each kind of model."""

import warnings
from typing import Any

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score, root_mean_squared_error

from mgbdt.censored import CompetingRisks, concordance_index, one_sided_mae
from mgbdt.censored.base import SurvivalEstimator
from mgbdt.cli.roles import Roles
from mgbdt.data.examples import read_weights
from mgbdt.data.targets import read_flags
from mgbdt.errors import DataError
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.semi_supervised import SemiSupervisedClassifier
from mgbdt.types import HostArray

SMALLEST_CHANCE = 1e-15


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
    labels = model.classes_.tolist()
    places = {label: place for place, label in enumerate(labels)}
    codes, chances = np.array([places.get(label, -1) for label in y]), model.predict_proba(X)
    if (unknown := codes < 0).all():
        raise DataError(
            f"Column {names[0]!r} holds none of the model's labels, like {labels[0]!r}."
        )
    if unknown.any():
        message = f"The model has no label {y[unknown][0]!r}. Such rows count as wrong."
        warnings.warn(message, stacklevel=1)
    own = np.where(unknown, 0, chances[np.arange(len(y)), codes.clip(0)].astype(np.float64))
    scores = {
        "accuracy": np.average(chances.argmax(axis=1) == codes, weights=weights),
        "log_loss": np.average(-np.log(own.clip(SMALLEST_CHANCE)), weights=weights),
    }
    if len(labels) == 2 and set(codes.tolist()) == {0, 1}:
        scores["roc_auc"] = roc_auc_score(codes, chances[:, 1], sample_weight=weights)
    return scores


def _label_sets(
    model: Any, X: Any, y: HostArray, weights: HostArray, names: list[str]
) -> dict[str, Any]:
    """Both scores are means over the labels."""
    if (predicted := model.predict(X)).shape != y.shape:
        count = predicted[0].size
        raise DataError(f"The model has {count} targets, but --target names {names}.")
    chances = model.predict_proba(X).astype(np.float64)
    own = np.where(read_flags(y), chances, 1 - chances).clip(SMALLEST_CHANCE)
    return {
        "accuracy": np.average((predicted == y).mean(axis=1), weights=weights),
        "log_loss": np.average(-np.log(own).mean(axis=1), weights=weights),
    }


def _numbers(
    model: Any, X: Any, y: HostArray, weights: HostArray, names: list[str], **offset: HostArray
) -> dict[str, Any]:
    truth, predicted = y.reshape(len(y), -1), model.predict(X, **offset).reshape(len(y), -1)
    if predicted.shape != truth.shape:
        raise DataError(f"The model has {predicted.shape[1]} targets, but --target names {names}.")
    scorers = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
    if len(y) == 1:
        del scorers["r2"]
    scores = {}
    for key, scorer in scorers.items():
        each = scorer(truth, predicted, sample_weight=weights, multioutput="raw_values").tolist()
        scores[key] = dict(zip(names, each, strict=True)) if len(names) > 1 else each[0]
    return scores


def _survival(model: SurvivalEstimator, X: Any, y: Any, weights: HostArray) -> dict[str, Any]:
    """A median that isn't reached counts as the end of follow-up."""
    scores = {"concordance": concordance_index(y, -model.predict_risk(X), weights)}
    if not isinstance(model, CompetingRisks):
        medians = np.minimum(model.predict(X), model.horizon_)
        scores["one_sided_mae"] = one_sided_mae(y, medians, weights)
    elif "entry" not in y.dtype.names:
        scores["brier_score"] = -model.score(X, y, weights)
    return scores

"""`eval_metric`: a user's measure of validation rows, in the target's own terms."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sklearn.metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from mgbdt.data.exposure import rate_weights
from mgbdt.data.targets import Classes, Numbers, TargetSchema
from mgbdt.errors import SpecError
from mgbdt.interfaces import Loss
from mgbdt.registry.manager import suggest
from mgbdt.training.fitting import Dataset
from mgbdt.training.monitor import Metric
from mgbdt.types import HostArray

_TRIAL_ROWS = 100_000


def check_metric(metric: Any) -> Any:
    if isinstance(metric, str) and metric not in get_scorer_names():
        raise ValueError(f"No scorer is named {metric!r}.{suggest(metric, get_scorer_names())}")
    if callable(metric):
        _higher_is_better(metric)
    return metric


def _is_scorer(function: Callable[..., float]) -> bool:
    """Whether it takes `(estimator, X, y)`, and not `(y_true, y_pred)`."""
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    return sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in required) == 3


def _higher_is_better(function: Callable[..., float]) -> bool:
    """scikit-learn's rule for scorers, or for the names of its own metrics."""
    if _is_scorer(function):
        return True
    own = function.func if isinstance(function, partial) else function
    name = getattr(own, "__name__", "")
    is_known = getattr(sklearn.metrics, name, None) is own
    if not (is_known and name.endswith(("_score", "_error", "_loss", "_deviance"))):
        raise ValueError(
            "A plain function doesn't say which way is better. Pass sklearn.metrics.make_scorer("
            "function, greater_is_better=...), with response_method='predict_proba' if it takes "
            "probabilities."
        )
    return name.endswith("_score")


def make_metric(
    given: str | Callable[..., float], schema: TargetSchema, data: Dataset, loss: Loss[Any]
) -> Metric:
    """Try the metric on made-up predictions, so that one that doesn't suit fails at once."""
    name = given if isinstance(given, str) else getattr(given, "__name__", "metric")
    function = get_scorer(given) if isinstance(given, str) else given
    measure = partial(_measure, function, _is_scorer(function), schema, loss)

    rows = np.random.default_rng(0).permutation(len(data.targets))[:_TRIAL_ROWS]
    trial = replace(data, inputs=data.inputs[:, :0]).take(rows).counted()
    close = 0.99 * trial.targets + 0.01 * trial.targets.mean(axis=0)
    try:
        measure(close, trial.targets, trial.weights, trial.exposure)
    except (ValueError, TypeError, AttributeError) as error:
        raise SpecError(f"The eval_metric {name!r} doesn't suit this fit: {error}") from error

    def on_fold(*rows: Any, **exposure: HostArray) -> float:
        try:
            return measure(*rows, **exposure)
        except ValueError:  # A small fold may lack a class.
            return math.nan

    return Metric(name, on_fold, _higher_is_better(function))


def _measure(
    function: Callable[..., float],
    is_scorer: bool,
    schema: TargetSchema,
    loss: Loss[Any],
    predictions: HostArray,
    targets: HostArray,
    weights: HostArray | None,
    exposure: HostArray | None = None,
) -> float:
    model: Any
    if isinstance(schema, Numbers):
        y, predictions = schema.scaling.decode(targets), schema.scaling.decode(predictions)
        y[targets == schema.scaling.encode(0 * targets)] = 0  # Despite rounding.
        if exposure is not None and weights is not None:
            # The metric sees what a scorer would after the fit: totals, and the user's own weights.
            y, predictions = y * exposure[:, None], predictions * exposure[:, None]
            weights = weights / rate_weights(exposure, loss.variance_power)
            weights = None if np.allclose(weights / weights[0], 1) else weights
        model, predictions = _Regressor(), schema.limit(predictions)
        y = y.reshape(predictions.shape)
    else:
        model, predictions = _Classifier(schema), predictions.astype(np.float64)
        y = model.predict(targets)
        if isinstance(schema, Classes):
            predictions /= predictions.sum(axis=1, keepdims=True)
            predictions = predictions[:, 1] if schema.width == 2 and not is_scorer else predictions
    options = {} if weights is None else {"sample_weight": weights}
    arguments = (model, predictions, y) if is_scorer else (y, predictions)
    return float(function(*arguments, **options))


class _Regressor(RegressorMixin, BaseEstimator):
    """Stands in for the model before a scorer, whose X is then the predictions themselves."""

    def predict(self, X: HostArray) -> HostArray:
        return X


class _Classifier(ClassifierMixin, BaseEstimator):
    """The same, with probabilities for X."""

    def __init__(self, schema: Any) -> None:
        self.schema, self.classes_ = schema, schema.labels

    def predict_proba(self, X: HostArray) -> HostArray:
        return X

    def predict(self, X: HostArray) -> Any:
        return self.schema.decode(X)

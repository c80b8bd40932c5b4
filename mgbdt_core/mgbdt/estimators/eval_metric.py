"""`eval_metric`: a user's measure of validation rows, in the target's own terms."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from mgbdt.data.targets import Classes, Numbers, TargetSchema
from mgbdt.errors import SpecError
from mgbdt.registry.manager import suggest
from mgbdt.training.fitting import Dataset
from mgbdt.training.monitor import Metric
from mgbdt.types import HostArray

_TRIAL_ROWS = 100_000


def check_metric_name(metric: Any) -> Any:
    if isinstance(metric, str) and metric not in get_scorer_names():
        raise ValueError(f"No scorer is named {metric!r}.{suggest(metric, get_scorer_names())}")
    return metric


def make_metric(given: str | Callable[..., float], schema: TargetSchema, data: Dataset) -> Metric:
    """Try the metric on made-up predictions, which shows whether it suits and which way is up."""
    name = given if isinstance(given, str) else getattr(given, "__name__", "metric")
    function = get_scorer(given) if isinstance(given, str) else given
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    is_scorer = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in required) == 3
    measure = partial(_measure, function, is_scorer, schema)

    rows = np.random.default_rng(0).permutation(len(data.targets))[:_TRIAL_ROWS]
    targets, weights = data.targets[rows], None if data.weights is None else data.weights[rows]
    close = 0.99 * targets + 0.01 * targets.mean(axis=0)
    try:
        good, bad = (measure(each, targets, weights) for each in (close, np.roll(close, 1, 0)))
    except (ValueError, TypeError, AttributeError) as error:
        raise SpecError(f"The eval_metric {name!r} doesn't suit this fit: {error}") from error
    if not (is_scorer or good < bad or good > bad):
        raise SpecError(
            f"The eval_metric {name!r} can't tell good predictions from bad ones, so it isn't "
            "clear which way is better. Wrap it in sklearn.metrics.make_scorer."
        )

    def on_fold(*rows: Any, **exposure: HostArray) -> float:
        try:
            return measure(*rows, **exposure)
        except ValueError:  # A small fold may lack a class.
            return math.nan

    return Metric(name, on_fold, is_scorer or good > bad)


def _measure(
    function: Callable[..., float],
    is_scorer: bool,
    schema: TargetSchema,
    predictions: HostArray,
    targets: HostArray,
    weights: HostArray | None,
    exposure: HostArray | None = None,
) -> float:
    model: Any
    if isinstance(schema, Numbers):
        model, predictions = _Regressor(), schema.decode(predictions)
        y = schema.scaling.decode(targets).reshape(predictions.shape)
        y[(targets == schema.scaling.encode(0 * targets)).reshape(y.shape)] = 0  # Despite rounding.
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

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
from mgbdt.ensemble.plan import Plan
from mgbdt.errors import SpecError
from mgbdt.interfaces import Loss, Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.registry.manager import suggest
from mgbdt.training.dataset import Dataset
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


def choose_metric(given: Any, plan: Plan, data: Dataset, has_eval_set: bool) -> Metric | None:
    """What early stopping watches in place of the loss: the user's metric, or else the task's."""
    task = plan.task
    if given is None:
        return Metric(task.metric_name, task.metric, True) if task.metric_name else None
    if task.supports("queries"):
        raise SpecError(
            "A ranker takes no eval_metric, as a scorer doesn't know the queries. It stops on its "
            "task's metric: for NDCG@5, pass task={'kind': 'ranking', 'cutoff': 5}."
        )
    if not (has_eval_set or plan.spec.holds_out):
        raise SpecError(
            "This fit has no validation rows for eval_metric. Pass an eval_set, or set "
            "early_stopping=True."
        )
    return _make_metric(given, task, data, plan.spec.build_loss())


def _make_metric(
    given: str | Callable[..., float], task: Task[Any], data: Dataset, loss: Loss[Any]
) -> Metric:
    """Try the metric on made-up predictions, so that one that doesn't suit fails at once."""
    name = given if isinstance(given, str) else getattr(given, "__name__", "metric")
    function = get_scorer(given) if isinstance(given, str) else given
    measure = partial(_measure, function, _is_scorer(function), task, loss)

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
    task: Task[Any],
    loss: Loss[Any],
    predictions: HostArray,
    targets: HostArray,
    weights: HostArray | None,
    exposure: HostArray | None = None,
) -> float:
    model: Any
    if isinstance(task, NumericTask):
        y, predictions = task.scaling.decode(targets), task.scaling.decode(predictions)
        y[targets == task.scaling.encode(0 * targets)] = 0  # Despite rounding.
        if exposure is not None and weights is not None:
            # The metric sees what a scorer would after the fit: totals, and the user's own weights.
            y, predictions = y * exposure[:, None], predictions * exposure[:, None]
            weights = weights / rate_weights(exposure, loss.variance_power)
            weights = None if np.allclose(weights / weights[0], 1) else weights
        model, predictions = _Regressor(), task.limit(predictions)
        y = y.reshape(predictions.shape)
    elif task.labels is None:
        model, y, predictions = _Regressor(), task.decode(targets), task.decode(predictions)
    else:
        model, y, predictions = _Classifier(task), task.decode(targets), predictions.astype(float)
        if not is_scorer:
            predictions = model.predict_proba(predictions)
            is_binary = task.supports("categorical") and len(task.labels) == 2
            predictions = predictions[:, 1] if is_binary else predictions
    options = {} if weights is None else {"sample_weight": weights}
    arguments = (model, predictions, y) if is_scorer else (y, predictions)
    return float(function(*arguments, **options))


class _Regressor(RegressorMixin, BaseEstimator):
    """Stands in for the model before a scorer, whose X is then the predictions themselves."""

    def predict(self, X: HostArray) -> HostArray:
        return X


class _Classifier(ClassifierMixin, BaseEstimator):
    """The same, with the link's predictions for X."""

    def __init__(self, task: Task[Any]) -> None:
        self.task, self.classes_ = task, task.labels

    def predict_proba(self, X: HostArray) -> HostArray:
        chances = self.task.probabilities(X)
        total = chances.sum(axis=1, keepdims=True) if self.task.supports("categorical") else 1
        return chances / total

    def predict(self, X: HostArray) -> Any:
        return self.task.decode(X)

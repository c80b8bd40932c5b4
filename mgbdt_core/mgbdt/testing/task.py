"""`check_task`."""

from typing import Any

import numpy as np

from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.estimators.ranker import MGBDTRanker
from mgbdt.estimators.regressor import MGBDTRegressor
from mgbdt.interfaces import Task
from mgbdt.specs import LossSpec, TaskSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    require_matrix,
    subject,
    through_file,
    unchanged,
)
from mgbdt.testing.models import TREES, check_fit, example_table
from mgbdt.types import HostArray


def check_task(task: Any, y: Any = None) -> None:
    """Raise `ConformanceError` unless a task encodes, decodes, saves and trains as it should.

    Parameters
    ----------
    task : str, dict, TaskSpec or type
        The task.
    y : array, optional
        The targets of a hundred rows or more. By default they are positive numbers, or three
        classes for a task with the trait "categorical".
    """
    with subject(TaskSpec, task) as spec:
        built = spec.build()
        require(hasattr(built, "default_loss"), "A task must name its default_loss.")
        if built.supports("unsupervised"):
            check_fit(MGBDTAutoencoder(epochs=4), example_table()[0], None)
            return
        if y is None:
            y = example_table()[1].astype(np.float64)
            y = np.digitize(y, [0.8, 1.5]) if built.supports("categorical") else y
        loss, target = LossSpec.parse(built.default_loss), built.read(y)
        has_trait = built.loss_trait is None or loss.implementation.supports(built.loss_trait)
        require(has_trait, f"The default loss must have the loss_trait, {built.loss_trait!r}.")
        require(isinstance(target, np.ndarray), "read must give an array.")
        require(len(target) == len(y), "read must give one row for each row of y.")
        built = spec.build(None, loss)
        with unchanged("A task", *[target] * (target.dtype.kind in "biuf")):
            built.learn(target, None)
            encoded = require_matrix(built.encode(target), (len(y), built.width), "encode's result")
        require_close(built.encode(target[:9]), encoded[:9], "Rows must be encoded one by one.")
        restored = spec.build(None, loss)
        restored.restore(through_file(built.state()))
        scores = gaussian(len(y), loss.build().score_widths(built.width)[0])
        predictions = loss.build().link(scores, built.width)
        _check_decoding(built, restored, predictions)

        queries = np.arange(len(y), dtype=np.float32)[:, None] // 10
        estimator: Any = MGBDTRegressor() if built.labels is None else MGBDTClassifier()
        targets = encoded
        if built.supports("queries"):
            estimator, targets = MGBDTRanker(query=0), np.hstack([encoded, queries])
        if built.metric_name:
            right, wrong = (built.metric(each, targets, None) for each in (encoded, predictions))
            require(right > wrong, "The metric must be higher for better predictions.")
        X = np.hstack([queries, encoded, gaussian(len(y), 2)])
        check_fit(estimator.set_params(spec=TREES, task=spec), X, y)


def _check_decoding(task: Task[Any], restored: Task[Any], predictions: HostArray) -> None:
    require(task.labels is not None or not task.supports("categorical"), "learn must set labels.")
    for method in ("decode", "probabilities")[: 1 + (task.labels is not None)]:
        with unchanged(method, predictions):
            found = getattr(task, method)(predictions)
        require(len(found) == len(predictions), f"{method} must give one row for each row.")
        is_alone = np.array_equal(getattr(task, method)(predictions[:1]), found[:1])
        require(is_alone, f"A row's result from {method} must depend on that row alone.")
        try:
            is_same = np.array_equal(getattr(restored, method)(predictions), found)
        except (AttributeError, TypeError):  # What it had not restored was missing, or None.
            is_same = False
        require(is_same, f"state and restore must keep all that {method} needs.")
        twin = f"export_{method}"
        if getattr(type(task), twin) is not getattr(Task, twin):
            check_export(getattr(task, twin), predictions, found, method)
    if task.labels is not None:
        is_kept = restored.labels is not None and np.array_equal(restored.labels, task.labels)
        require(is_kept, "restore must set labels.")
        _check_labels(task, task.labels, predictions)


def _check_labels(task: Task[Any], labels: HostArray, predictions: HostArray) -> None:
    require((labels[1:] > labels[:-1]).all(), "labels must be sorted, as scikit-learn's are.")
    chances = task.probabilities(predictions)
    require(chances.shape[1:] == labels.shape, "Each label needs one probability.")
    require(chances.min() >= 0, "Probabilities must not be negative.")
    if task.supports("categorical"):
        require(np.allclose(chances.sum(1), 1, atol=1e-4), "Probabilities must add up to 1.")
        require(np.isin(task.decode(predictions), labels).all(), "decode must give labels.")
        # A task may predict the median class, so only rows that leave no doubt are compared.
        certain = task.encode(labels)
        is_right = np.array_equal(task.decode(certain), labels)
        is_right &= np.array_equal(task.probabilities(certain).argmax(1), range(len(labels)))
        require(is_right, "decode and probabilities must give back the label that was encoded.")

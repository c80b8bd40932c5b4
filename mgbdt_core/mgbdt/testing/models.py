"""Check a part inside a whole model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.classifier import MGBDTClassifier
from mgbdt.estimators.loading import load
from mgbdt.estimators.regressor import MGBDTRegressor
from mgbdt.specs import Growth, Spec
from mgbdt.testing.harness import gaussian, require, require_close
from mgbdt.types import HostArray

SpecType = TypeVar("SpecType", bound=Spec)
TASKS = ("classes", "labels", "numbers", "gaps")
"""The tasks that presets and losses are tried on."""
TREES: dict[str, Any] = {
    "layers": [{"kind": "trees", "start_rounds": 0, "max_depth": 3}],
    "strategy": "gradient",
    "epochs": 4,
}


def on_native(spec: SpecType) -> SpecType:
    """The spec, with the native backend wherever it names none."""

    def fill(part: Spec) -> Spec:
        is_open = isinstance(part, Growth) and part.backend is None
        return part.replace(backend="native") if is_open else part

    return spec.rewrite(fill)


def check_model(spec: dict[str, Any]) -> None:
    """A regressor with this spec learns, and predicts the same once saved and loaded."""
    check_estimator("numbers", spec=spec)


def example_table() -> tuple[HostArray, HostArray]:
    """A small table and its target, which is positive, as some losses need."""
    X = gaussian(200, 4)
    return X, np.logaddexp(X[:, 0] + abs(X[:, 1]), 0)


def check_estimator(task: str, **params: Any) -> None:
    """The task's estimator learns with these parameters, and is the same once saved and loaded."""
    X, y = example_table()
    kind = {"numbers": MGBDTRegressor, "gaps": MGBDTAutoencoder}.get(task, MGBDTClassifier)
    target = {"classes": y > 1, "labels": y[:, None] > [0.7, 1.5]}.get(task, y)
    check_fit(kind(**params), X, target)


def check_fit(model: Any, X: Any, y: Any) -> None:
    """Fit an estimator, which must learn, and be the same once saved and loaded."""
    model.set_params(n_jobs=1, random_state=0).fit(X, y)
    curves = [losses for name, losses in model.history_.items() if name.endswith("train")]
    require(any(losses[-1] < losses[0] for losses in curves), "Training must lower a model's loss.")
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.mgbdt"))
        loaded = load(Path(folder, "model.mgbdt"))
    scores = (each.layer_outputs(X, -1) for each in (loaded, model))
    require_close(next(scores), next(scores), "A saved model must predict the same.", 0)

"""Check a part inside a whole model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from mgbdt.estimators import MGBDTRegressor
from mgbdt.specs import Growth, Spec
from mgbdt.storage import load
from mgbdt.testing.harness import gaussian, require, require_close

SpecType = TypeVar("SpecType", bound=Spec)


def on_native(spec: SpecType) -> SpecType:
    """The spec, with the native backend wherever it names none."""

    def fill(part: Spec) -> Spec:
        is_open = isinstance(part, Growth) and part.backend is None
        return part.replace(backend="native") if is_open else part

    return spec.rewrite(fill)


def check_model(spec: dict[str, Any]) -> None:
    """A regressor with this spec learns, and predicts the same once saved and loaded."""
    X = gaussian(200, 4)
    model = MGBDTRegressor(spec=spec, n_jobs=1, random_state=0).fit(X, X[:, 0] + abs(X[:, 1]))
    losses = model.history_["train"]
    require(losses[-1] < losses[0], "Training must lower a model's loss.")
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.mgbdt"))
        loaded = load(Path(folder, "model.mgbdt"))
    require_close(loaded.predict(X), model.predict(X), "A saved model must predict the same.", 0)

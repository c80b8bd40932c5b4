"""`load`, which leaves scikit-learn and the training code unimported until they are needed."""

import os
import sys
from threading import RLock
from typing import Any

from mgbdt.estimators.predictors import ClassPredictor, NumberPredictor, Predictor
from mgbdt.storage.saveable import check_threads, model_kind, read_model, restore_model
from mgbdt.types import State

_PREDICTORS: dict[str, type[Predictor]] = {
    "classifier": ClassPredictor,
    "regressor": NumberPredictor,
}
_METHODS = frozenset({"predict", "predict_proba"})
_ATTRIBUTES = frozenset({"classes_", "feature_names_in_", "has_offset_", "n_features_in_"})
_lock = RLock()


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. This runs no code from the file.

    Parameters
    ----------
    path : str or path
        The model file, of this release or an earlier one.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved. In a process that hasn't imported scikit-learn, a
        classifier or regressor is an instance of that class, but `type` says so only after its
        first use for anything but prediction.
    """
    with read_model(path) as contents:
        if contents["model"] in _PREDICTORS and "sklearn" not in sys.modules:
            return LoadedModel(contents)
        return restore_model(contents)


class LoadedModel:
    """Predicts by itself, and turns into its estimator when anything else is asked of it."""

    def __init__(self, contents: State) -> None:
        predictor = _PREDICTORS[contents["model"]]._to_predict(contents["state"])
        check_threads(predictor)
        _own(self).update(_contents=contents, _predictor=predictor)

    def predict(self, *args: Any, **keywords: Any) -> Any:
        """The estimator's `predict`."""
        return _own(self).get("_predictor", self).predict(*args, **keywords)

    def predict_proba(self, *args: Any, **keywords: Any) -> Any:
        """The classifier's `predict_proba`."""
        return _own(self).get("_predictor", self).predict_proba(*args, **keywords)

    def __getattribute__(self, name: str) -> Any:
        predictor, contents = _own(self).get("_predictor"), _own(self).get("_contents")
        if name == "__class__" and contents:  # `isinstance` fails if the type changes under it.
            return model_kind(contents)
        if name in _METHODS and hasattr(predictor, name):
            return object.__getattribute__(self, name)
        if name in _ATTRIBUTES and hasattr(predictor, name):
            return getattr(predictor, name)
        return getattr(_as_estimator(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_as_estimator(self), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_as_estimator(self), name)

    def __dir__(self) -> list[str]:
        return dir(_as_estimator(self))

    def __repr__(self) -> str:
        return repr(_as_estimator(self))


def _own(model: object) -> dict[str, Any]:
    found: dict[str, Any] = object.__getattribute__(model, "__dict__")
    return found


def _as_estimator(model: object) -> object:
    """The same object, now as `restore_model` would have made it."""
    with _lock:
        if type(model) is LoadedModel:
            own, estimator = _own(model), restore_model(_own(model)["_contents"])
            own.update(vars(estimator))
            object.__setattr__(model, "__class__", type(estimator))
            del own["_contents"], own["_predictor"]
    return model

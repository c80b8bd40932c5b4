"""`load`, which leaves scikit-learn and the training code unimported until they are needed."""

import os
import sys
from collections.abc import Callable
from functools import cache, cached_property, wraps
from types import MethodType
from typing import Any, SupportsIndex

from mgbdt.estimators.predictors import ClassPredictor, NumberPredictor, Predictor
from mgbdt.estimators.rank_predictor import RankPredictor
from mgbdt.storage.saveable import check_threads, model_kind, read_model, restore_model
from mgbdt.types import State

_PREDICTORS: dict[str, type[Predictor]] = {
    "classifier": ClassPredictor,
    "regressor": NumberPredictor,
    "ranker": RankPredictor,
}
_METHODS = frozenset(["decision_function", "predict", "predict_proba"])
_SERVED = _METHODS | {"classes_", "feature_names_in_", "has_offset_", "n_features_in_"}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. This runs no code from the file.

    Parameters
    ----------
    path : str or path
        The model file, of this release or an earlier one.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved. Importing scikit-learn takes longer than all the
        rest of a server's start. So in a process that hasn't imported it, a classifier, regressor
        or ranker comes in a wrapper, which works as the estimator does and imports it on demand.
    """
    with read_model(path) as contents:
        if contents["model"] in _PREDICTORS and "sklearn" not in sys.modules:
            return LoadedModel(contents)
        return restore_model(contents)


class LoadedModel:
    """Predicts without scikit-learn, and passes any other use on to the whole estimator."""

    def __init__(self, contents: State) -> None:
        predictor = _PREDICTORS[contents["model"]]._to_predict(contents["state"])
        check_threads(predictor)
        vars(self).update(_contents=contents, _predictor=predictor)

    @cached_property
    def _estimator(self) -> Any:
        return restore_model(self._contents)

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS and hasattr(self._predictor, name):
            return MethodType(_forwarding(self._contents["model"], name), self)
        return getattr(_answering(self) if name in _SERVED else self._estimator, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._estimator, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._estimator)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For `isinstance`.
        return model_kind(self._contents)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return self._estimator.__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(self._estimator)


def _answering(model: Any) -> Any:
    """The whole estimator once there is one. A copy of the wrapper is already that estimator."""
    return vars(model).get("_estimator", vars(model).get("_predictor", model))


@cache
def _forwarding(kind: str, name: str) -> Callable[..., Any]:
    """A method that stays current if a caller keeps it while the model is refitted."""

    @wraps(getattr(_PREDICTORS[kind], name))  # scikit-learn's scorers need its `__name__`.
    def method(model: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(_answering(model), name)(*args, **keywords)

    return method

"""Grow the ensembles that the censored and semi-supervised estimators correct."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator
from sklearn.base import clone

from mgbdt.convex.views import restore_view
from mgbdt.estimators.estimator import Estimator
from mgbdt.estimators.settings import CommonSettings
from mgbdt.leaves.view import LeafView
from mgbdt.runtime import Key, available_threads
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray, State


def _is_template(ensemble: Any) -> Any:
    if ensemble is not None and not (hasattr(ensemble, "fit") and hasattr(ensemble, "get_params")):
        raise ValueError("Give an unfitted tree ensemble, such as ExtraTreesRegressor().")
    for role in ("exposure", "subject", "time"):
        if getattr(ensemble, role, None) is not None:
            raise ValueError(
                f"An ensemble takes no {role}=, as it is fitted on encoded numbers and not on the "
                "table's own columns. Leave that out."
            )
    groups = getattr(ensemble, "interaction_constraints", None)
    if isinstance(ensemble, Estimator) and groups is not None:
        raise ValueError(
            "An ensemble's interaction_constraints wouldn't hold in this estimator's predictions. "
            "Leave them out, or correct the fitted ensemble with regularize, which keeps them."
        )
    return ensemble


class EnsembleSettings(CommonSettings):
    """The checked parameters of an estimator that grows an ensemble and corrects it."""

    ensemble: Annotated[Any, AfterValidator(_is_template)]
    solver: Annotated[SolverSpec | None, BeforeValidator(lambda s: None if s == "auto" else s)]

    def template(self) -> Any:
        """The ensemble. One of mgbdt's takes the backend, if the user named one."""
        if self.chosen_backend is None or not isinstance(self.ensemble, Estimator):
            return self.ensemble
        return clone(self.ensemble).set_params(backend=self.backend)


def extra_trees(n_trees: int, leaf_rows: int, column_fraction: float) -> Any:
    from sklearn.ensemble import ExtraTreesRegressor  # Slow to import.

    return ExtraTreesRegressor(n_trees, min_samples_leaf=leaf_rows, max_features=column_fraction)


def grow(template: Any, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key) -> Any:
    """A fitted copy of `template`, within the thread budget. A seed that it has is kept."""
    model, params = clone(template), template.get_params(deep=False)
    if "random_state" in params and params["random_state"] is None:
        model.set_params(random_state=key.seed)
    if "n_jobs" in params:
        model.set_params(n_jobs=available_threads())
    weighting = {} if (weights == 1).all() else {"sample_weight": weights}
    is_one_column = labels.ndim == 2 and labels.shape[1] == 1
    return model.fit(inputs, labels[:, 0] if is_one_column else labels, **weighting)


def restore_ensemble(state: State, n_inputs: int, n_targets: int) -> LeafView:
    """A saved ensemble, which must take and give this many columns."""
    model = restore_view(state)
    if model.predict(np.zeros((1, n_inputs), np.float32)).shape != (1, n_targets):
        raise ValueError("the ensemble doesn't match the target")
    return model

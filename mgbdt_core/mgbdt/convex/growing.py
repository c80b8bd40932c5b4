"""Grow the ensembles that the censored and semi-supervised estimators correct."""

from typing import Any

from sklearn.base import clone

from mgbdt.convex.views import leaf_view
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.runtime import Key, available_threads
from mgbdt.types import HostArray


def extra_trees(n_trees: int, leaf_rows: int, column_fraction: float) -> Any:
    from sklearn.ensemble import ExtraTreesRegressor  # Slow to import.

    return ExtraTreesRegressor(n_trees, min_samples_leaf=leaf_rows, max_features=column_fraction)


def fitted(
    template: Any, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key
) -> Any:
    """A fitted copy of `template`, within the thread budget. A seed that it has is kept."""
    model, params = clone(template), template.get_params(deep=False)
    if "random_state" in params and params["random_state"] is None:
        model.set_params(random_state=key.seed)
    if "n_jobs" in params:
        model.set_params(n_jobs=available_threads())
    weighting = {} if (weights == 1).all() else {"sample_weight": weights}
    is_one_column = labels.ndim == 2 and labels.shape[1] == 1
    return model.fit(inputs, labels[:, 0] if is_one_column else labels, **weighting)


def grow(
    template: Any, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key
) -> LeafView:
    return leaf_view(fitted(template, inputs, labels, weights, key))

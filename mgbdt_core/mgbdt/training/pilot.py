"""Pilot boosters: a few dozen shallow trees, for the decisions that come before training."""

from collections.abc import Callable

import numpy as np

from mgbdt.interfaces import Booster, Objective
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import Growth
from mgbdt.types import HostArray

N_FOLDS, MOST_ROWS = 3, 20_000
"""Held-out errors come from this many folds, of a sample of at most this many rows."""
_EPOCHS = 4
_GROWTH = {
    "rounds": 6,
    "learning_rate": 0.25,
    "max_bins": 63,
    "l2": 2.0,
    "min_leaf_weight": 0.001,
    "outputs_per_tree": "all",
}


def fit_pilot(
    inputs: HostArray, objective: Objective, n_scores: int, key: Key, **growth: float
) -> tuple[Booster, HostArray]:
    """A pilot under the objective's own loss, and its scores on these rows."""
    settings = {"backend": default("backend"), **_GROWTH, **growth}
    booster = Booster(Growth.parse(settings), inputs.shape[1], n_scores)
    rows, scores = objective.rows, np.zeros((len(inputs), n_scores), np.float32)
    for epoch in range(_EPOCHS):
        curvature = objective.curvature(scores)
        step = -objective.gradient(scores) / curvature[:, None]
        booster.grow(inputs, step, rows, rows.weigh(curvature), key.child(epoch))
        scores = booster.refresh(inputs, scores)
    return booster, scores


def cross_fit_pilots(
    inputs: HostArray,
    groups: HostArray,
    objective_of: Callable[[HostArray], Objective],
    n_scores: int,
    key: Key,
    **growth: float,
) -> Callable[[HostArray], HostArray]:
    """Fit a pilot without each fold of whole groups. `objective_of` takes some rows' positions.

    The result scores each row of `inputs`, or of an edited copy, by the pilot that never saw it.
    """
    pilots = []
    for fold in range(N_FOLDS):
        train = np.flatnonzero(groups % N_FOLDS != fold)
        if inputs.shape[1] and 0 < len(train) < len(inputs):
            booster, _ = fit_pilot(inputs[train], objective_of(train), n_scores, key, **growth)
            pilots.append((groups % N_FOLDS == fold, booster))

    def predict(rows: HostArray) -> HostArray:
        scores = np.zeros((len(rows), n_scores), np.float32)
        for is_held, booster in pilots:
            scores[is_held] = booster.predict(rows[is_held])
        return scores

    return predict

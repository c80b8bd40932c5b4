"""A quick booster, for the decisions that come before training."""

import numpy as np

from mgbdt.interfaces.booster import Booster
from mgbdt.interfaces.loss import Objective
from mgbdt.runtime import Key
from mgbdt.specs import Growth
from mgbdt.types import HostArray

_EPOCHS = 4
_GROWTH = {
    "backend": "native",
    "rounds": 6,
    "learning_rate": 0.25,
    "max_depth": 4,
    "max_bins": 63,
    "l2": 2.0,
    "min_leaf_weight": 0.001,
    "outputs_per_tree": "all",
    "column_fraction": 0.7,
}


def boost_briefly(
    inputs: HostArray, objective: Objective, n_scores: int, key: Key, **growth: object
) -> tuple[Booster, HostArray]:
    """A few dozen shallow trees under the objective's own loss, and their scores on these rows."""
    booster = Booster(Growth.parse(_GROWTH | growth), inputs.shape[1], n_scores)
    rows, scores = objective.rows, np.zeros((len(inputs), n_scores), np.float32)
    for epoch in range(_EPOCHS):
        curvature = objective.curvature(scores)
        step = -objective.gradient(scores) / curvature[:, None]
        booster.grow(inputs, step, rows, rows.weigh(curvature), key.child(epoch))
        scores = booster.refresh(inputs, scores)
    return booster, scores

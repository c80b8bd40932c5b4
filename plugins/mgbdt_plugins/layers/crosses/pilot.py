"""A quick booster, which shows the columns that matter and what plain trees leave unexplained."""

import numpy as np

from mgbdt.interfaces import Booster, Objective, Target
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


def run_pilot(
    target: Target, objective: Objective, codes: list[int], key: Key
) -> tuple[HostArray, HostArray]:
    """The loss's descent at the booster's scores, and a measure of each input's use in it.

    It doesn't see the `codes` of categories, by which it could only memorise rows.
    """
    inputs, rows, scores = target.inputs, target.rows, np.zeros_like(target.step)
    if codes:
        inputs = inputs.copy()
        inputs[:, codes] = 0
    booster = Booster(Growth.parse(_GROWTH), inputs.shape[1], scores.shape[1])
    for epoch in range(_EPOCHS):
        curvature = objective.curvature(scores)
        step = -objective.gradient(scores) / curvature[:, None]
        booster.grow(inputs, step, rows, rows.weigh(curvature), key.child(epoch))
        scores = booster.refresh(inputs, scores)
    forest = booster.forest
    trees = np.repeat(np.arange(forest.n_trees), np.diff(forest.split_offsets))
    places = np.arange(len(trees)) - forest.split_offsets[trees]
    # Early trees, and splits near a root, gain the most.
    uses = np.bincount(
        forest.feature, 1 / np.sqrt((1 + trees) * (1 + places)), inputs.shape[1]
    ).astype(np.float64)
    uses[codes] = 0.3 * uses.max() + 1e-9
    return -objective.gradient(scores), uses

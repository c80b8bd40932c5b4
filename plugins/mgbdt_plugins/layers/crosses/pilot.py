"""A quick booster, which shows the columns that matter and what plain trees leave unexplained."""

import numpy as np

from mgbdt.interfaces import Objective, Target
from mgbdt.interfaces.pilot import boost_briefly
from mgbdt.runtime import Key
from mgbdt.types import HostArray


def run_pilot(
    target: Target, objective: Objective, codes: list[int], key: Key
) -> tuple[HostArray, HostArray]:
    """The loss's descent at the booster's scores, and a measure of each input's use in it.

    It doesn't see the `codes` of categories, by which it could only memorise rows.
    """
    inputs = target.inputs
    if codes:
        inputs = inputs.copy()
        inputs[:, codes] = 0
    booster, scores = boost_briefly(inputs, objective, target.step.shape[1], key)
    forest = booster.forest
    trees = np.repeat(np.arange(forest.n_trees), np.diff(forest.split_offsets))
    places = np.arange(len(trees)) - forest.split_offsets[trees]
    # Early trees, and splits near a root, gain the most.
    uses = np.bincount(
        forest.feature, 1 / np.sqrt((1 + trees) * (1 + places)), inputs.shape[1]
    ).astype(np.float64)
    uses[codes] = 0.3 * uses.max() + 1e-9
    return -objective.gradient(scores), uses

"""The constant scores that make a model's predicted totals equal its training targets'."""

import numpy as np

from mgbdt.interfaces import Objective
from mgbdt.types import HostArray

_REACH, _HALVINGS = 16.0, 26


def find_intercept(objective: Objective, scores: HostArray, limits: HostArray | None) -> HostArray:
    """What to add to `scores`. It is 0 unless the loss predicts a mean.

    `limits` has the least and the greatest prediction for each target, in the targets' terms.
    Rows are combined only through `objective.rows`, so they may be a shard's.
    """
    loss, rows, width = objective.loss, objective.rows, scores.shape[1]
    if loss.outputs != "mean" or limits is None or limits.shape[1] != width:
        return np.zeros(width, np.float32)
    scores = scores if objective.offset is None else scores + objective.offset
    wanted, intercept = rows.mean(objective.targets), np.zeros(width, np.float32)
    lower, upper = limits.astype(np.float32)
    for halving in range(1, _HALVINGS):
        total = rows.mean(loss.link(scores + intercept, width).clip(lower, upper))
        intercept += (np.sign(wanted - total) * _REACH / 2**halving).astype(np.float32)
    return intercept

"""Choose among the candidate pools by what pilot boosters gain from them on held-out rows."""

from dataclasses import replace

import numpy as np

from mgbdt.forest import Forest
from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.training.pilot import N_FOLDS, fit_pilot
from mgbdt.types import HostArray

_GROWTH = {"max_depth": 4, "rounds": 10, "learning_rate": 0.12, "l2": 5}


def choose_pools(
    pooled: HostArray, own: HostArray, objective: Objective, units: HostArray, most: int
) -> HostArray:
    """The columns of `pooled` that move held-out loss most, beside the rows' `own` features."""
    firsts = {column.tobytes(): at for at, column in reversed(list(enumerate(pooled.T)))}
    distinct = np.sort(list(firsts.values()))
    bits = pooled.view(np.int32)
    distinct = distinct[(bits != bits[0]).any(axis=0)[distinct]]
    inputs = np.hstack([pooled[:, distinct], own], dtype=np.float32)
    gains = _held_out_gains(inputs, objective, units % N_FOLDS)[: len(distinct)]
    # Dropping just the pools that hurt these rows would flatter the model's own validation on them.
    best: HostArray = distinct[np.argsort(-abs(gains), kind="stable")[:most]]
    return best


def _held_out_gains(inputs: HostArray, objective: Objective, folds: HostArray) -> HostArray:
    assert objective.offset is not None
    gains, n_scores = np.zeros(inputs.shape[1]), objective.offset.shape[1]
    # Each tree sees few of the columns, so that near-copies all get their turn.
    growth = _GROWTH | {"column_fraction": max(0.15, min(1, 8 / inputs.shape[1]))}
    for fold in np.unique(folds).tolist():
        train, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(train):
            pilot, _ = fit_pilot(
                inputs[train], objective.take(train), n_scores, Key(fold), **growth
            )
            gains += len(held) * _rises(pilot.forest, inputs[held], objective.take(held))
    return gains


def _rises(forest: Forest, inputs: HostArray, objective: Objective) -> HostArray:
    """How much the loss rises when each column is shuffled."""
    used, places = np.unique(forest.feature, return_inverse=True)
    rises, order = np.zeros(inputs.shape[1]), Key(0).generator().permutation(len(inputs))
    if not len(used):
        return rises
    forest, inputs = replace(forest, n_inputs=len(used), feature=places), inputs.take(used, axis=1)
    usual = objective.mean(forest.predict(inputs))
    for at, column in enumerate(used):
        kept = inputs[:, at].copy()
        inputs[:, at] = kept[order]
        rises[column] = objective.mean(forest.predict(inputs)) - usual
        inputs[:, at] = kept
    return rises

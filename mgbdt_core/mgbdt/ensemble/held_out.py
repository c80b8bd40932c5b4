"""Find the rows that a fit held out, and learn its residuals from them."""

import numpy as np

from mgbdt.data.folds import fullest
from mgbdt.ensemble.bagging import Job
from mgbdt.ensemble.model import Model
from mgbdt.ensemble.residuals import MOST_ROWS, Residuals, predict
from mgbdt.types import HostArray

_GAIN, _MOST_GAIN = 0.8, 0.25
"""The average of the members errs less than one does on its own fold. If the training error is a
share g below the out-of-fold one, that gain is about 0.8 g³ on validation splits."""
_GAIN_ROWS = 100
"""On this many rows half of that gain is real. On fewer, a low training error is mostly noise."""
_OPTIMISM_ROWS = 6
"""The held-out rows also chose each member's epoch and the head's weights. So their residuals are
too small: on simulated tables, by a factor of about 1 + 6 / √(rows × held-out rows)."""
_PROBE_ROWS = 512


def fit_residuals(
    model: Model, job: Job, held_out: HostArray | None, limits: HostArray
) -> Residuals:
    """From the user's validation rows, the branches' `held_out` scores, or a chain's own fold."""
    loss, key, rows = model.spec.build_loss(), job.key.child("residuals"), job.valid
    if rows is None and held_out is None:
        if not model.spec.holds_out:
            return Residuals()
        rows = job.data.take(fullest(job.find_folds())[0][1])
    if rows is not None:
        rows = rows.take(key.generator().permutation(len(rows.inputs))[:MOST_ROWS])
        if not len(rows.inputs):
            return Residuals()
        return Residuals.fit(rows, model.forward(rows.inputs), loss, limits, key)

    assert held_out is not None
    data = job.data
    weights = np.ones(len(held_out)) if data.weights is None else data.weights
    usable = np.flatnonzero((weights > 0) & ~np.isnan(held_out[:, 0]))
    usable = key.generator().permutation(usable)[:MOST_ROWS]
    if not len(usable):
        return Residuals()
    rows = data.take(usable)
    scores = model.forward_held_out(held_out[usable], rows.inputs)
    n_rows = np.count_nonzero(weights)
    factor: HostArray | float = 1 + _OPTIMISM_ROWS / np.sqrt(n_rows * len(usable))
    if len(model.members) > 1:
        seen, unseen = (
            weights[usable[: len(each)]]
            @ abs(rows.targets[: len(each)] - predict(loss, each, limits))
            for each in (model.forward(rows.inputs[:_PROBE_ROWS]), scores[:_PROBE_ROWS])
        )
        gain = (_GAIN * (1 - seen / unseen.clip(1e-30)) ** 3).clip(0, _MOST_GAIN)
        factor = factor * (1 - gain / (1 + (_GAIN_ROWS / n_rows) ** 2))
    return Residuals.fit(rows, scores, loss, limits, key, factor)

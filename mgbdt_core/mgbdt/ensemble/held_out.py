"""Find the rows that a fit held out, and measure its loss and its residuals on them."""

from typing import NamedTuple

import numpy as np

from mgbdt.data.folds import fullest
from mgbdt.data.notes import Score
from mgbdt.ensemble.bagging import Job
from mgbdt.ensemble.finishing import scored_rows
from mgbdt.ensemble.model import Model
from mgbdt.ensemble.residuals import MOST_ROWS, Residuals, predict
from mgbdt.runtime import HOST
from mgbdt.training.fitting import Dataset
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


class HeldOut(NamedTuple):
    """Rows that a model didn't train on, and its scores for them."""

    rows: Dataset
    scores: HostArray
    is_out_of_fold: bool = False
    """Each score came from the one member that held the row out, and not from all of them."""


def find_held_out(model: Model, job: Job, branch_scores: HostArray | None) -> HeldOut | None:
    """A sample of the user's validation rows, those with `branch_scores`, or a chain's own fold."""
    random, rows = job.key.child("residuals").generator(), job.valid
    if rows is None and branch_scores is not None:
        usable = random.permutation(scored_rows(job.data, branch_scores))[:MOST_ROWS]
        rows = job.data.take(usable)
        if not len(usable):
            return None
        return HeldOut(rows, model.forward_held_out(branch_scores[usable], rows.inputs), True)
    if rows is None and model.spec.holds_out:
        rows = job.data.take(fullest(job.find_folds())[0][1])
    if rows is None or not len(rows.inputs):
        return None
    rows = rows.take(random.permutation(len(rows.inputs))[:MOST_ROWS])
    return HeldOut(rows, model.forward(rows.inputs))


def score_held_out(
    model: Model, data: Dataset, held: HeldOut, unit: float = 1
) -> tuple[Score, ...]:
    """The loss, and that of `data`'s best constant. For the mean of one target, also the RMSE.

    `unit` is what 1 in an encoded target stands for.
    """
    rows, scores = held.rows, held.scores
    if rows.weights is not None and not rows.weights.any():
        return ()
    objective, data = rows.sample(model.spec, HOST).objective, data.counted()
    loss, n_rows = objective.loss, len(scores)
    both = scores, 0 * scores + loss.baseline(data.targets, data.weights, model.spec.n_scores)
    value, constant = (objective.mean(x) - objective.wild_part(x.shape[1]) for x in both)
    if loss.outputs == "probabilities":
        return (Score(name="log loss", value=value, constant=constant, n_rows=n_rows),)
    name = f"relative {loss.spec.kind} loss"
    found = [Score(name=name, value=value / (constant or 1), constant=1, n_rows=n_rows)]
    if loss.outputs == "mean" and rows.targets.shape[1] == 1:
        errors = (loss.link(each, 1)[:, 0] - rows.targets[:, 0] for each in both)
        value, constant = (unit * float(objective.rows.mean(x**2)) ** 0.5 for x in errors)
        found.append(Score(name="RMSE", value=value, constant=constant, n_rows=n_rows))
    return tuple(found)


def fit_residuals(model: Model, job: Job, held: HeldOut, limits: HostArray) -> Residuals:
    """Learn how the model errs, which gives its quantiles."""
    loss, key, (rows, scores, _) = model.spec.build_loss(), job.key.child("residuals"), held
    if not held.is_out_of_fold:
        return Residuals.fit(rows, scores, loss, limits, key)
    weights = np.ones(len(scores)) if rows.weights is None else rows.weights
    n_rows = len(job.data.counted().inputs)
    factor: HostArray | float = 1 + _OPTIMISM_ROWS / np.sqrt(n_rows * len(scores))
    if len(model.members) > 1:
        seen, unseen = (
            weights[: len(each)] @ abs(rows.targets[: len(each)] - predict(loss, each, limits))
            for each in (model.forward(rows.inputs[:_PROBE_ROWS]), scores[:_PROBE_ROWS])
        )
        gain = (_GAIN * (1 - seen / unseen.clip(1e-30)) ** 3).clip(0, _MOST_GAIN)
        factor = factor * (1 - gain / (1 + (_GAIN_ROWS / n_rows) ** 2))
    return Residuals.fit(rows, scores, loss, limits, key, factor)

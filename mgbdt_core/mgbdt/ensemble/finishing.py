"""Fit a trained model's finishers, and measure it on the rows that were held out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mgbdt.data.folds import fullest
from mgbdt.data.notes import Notes, Score
from mgbdt.ensemble.bagging import Job, Trained
from mgbdt.ensemble.model import Model
from mgbdt.interfaces import Scored, Task, TrainedModel
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key, parallel_map
from mgbdt.training.dataset import Dataset
from mgbdt.types import HostArray

MOST_HELD_ROWS = 20_000
"""Of the held-out rows that the whole model must score. Out-of-fold scores cost nothing."""
_CHUNK_CELLS = 2**18


class HeldOut(NamedTuple):
    """Rows that a model didn't train on, in a random order, and its scores for them."""

    rows: Dataset
    scores: HostArray
    is_out_of_fold: bool = False
    is_cross_validated: bool = False


def find_held_out(job: Job, trained: Trained) -> HeldOut | None:
    """The user's validation rows, those with out-of-fold scores, or a single chain's own fold."""
    model, branch_scores, is_cross_validated = trained
    # Periods are no subjects: the finishers with the trait "future" measure what those share.
    rows, data = job.valid, replace(job.data, groups=None) if job.is_by_time else job.data
    if rows is None and branch_scores is not None:
        usable = _shuffled(np.flatnonzero(~np.isnan(branch_scores[:, 0])), job.key)
        rows = data.take(usable)
        scores = model.through_head(branch_scores[usable], rows.inputs) if len(usable) else None
        return None if scores is None else HeldOut(rows, scores, True, is_cross_validated)
    if rows is None and model.spec.holds_out:
        rows = data.take(fullest(job.find_folds(), job.is_by_time)[0][1])
    return None if rows is None else sample_held_out(model, rows.counted(), job.key)


def sample_held_out(model: Model, rows: Dataset, key: Key) -> HeldOut | None:
    """Score a sample of rows that the model didn't train on, or all if they form queries."""
    most = None if model.spec.build_loss().supports("queries") else MOST_HELD_ROWS
    rows = rows.take(_shuffled(np.arange(len(rows.inputs)), key)[:most])
    return HeldOut(rows, _forward(model, rows.inputs)) if len(rows.inputs) else None


def finish(
    model: Model,
    task: Task[Any],
    data: Dataset,
    held: HeldOut | None,
    key: Key,
    sample: Dataset | None = None,
) -> None:
    """Give the model its finishers and its held-out scores.

    On Dask, `data` is one worker's share of the training rows, and `sample` is drawn from all.
    """
    spec, sample = model.spec, sample or data
    seen = as_seen(model, data, sample.baseline(spec))
    # The sample has more rows if their weights are counts, for which they were cut into pieces.
    seen = replace(seen, n_rows=max(seen.n_rows, sample.total_count))
    constant = np.broadcast_to(seen.baseline, (len(sample.inputs), spec.n_scores))
    seen = replace(seen, sample=lambda: _scored(model, sample.counted(), constant))
    if held:
        seen = replace(
            seen,
            held_out=_scored(model, held.rows, held.scores),
            is_out_of_fold=held.is_out_of_fold,
            is_cross_validated=held.is_cross_validated,
        )
    for each in spec.finishers:
        finisher = each.build(task, spec.build_loss(), data.inputs.shape[1], spec.n_scores)
        finisher.fit(seen, key.child(each.kind))
        model.finishers.append(finisher)
        if before := seen.held_out:
            scores = finisher.apply(before.scores, before.inputs)
            seen = replace(seen, held_out=replace(before, scores=scores))
    model.notes = Notes(scores=_scores(seen.held_out, seen.baseline, task) if seen.held_out else ())


def match_totals_again(model: Model, data: Dataset) -> None:
    """Add a second of the last finisher with the trait "totals", as the scores have changed."""
    places = [at for at, each in enumerate(model.finishers) if each.supports("totals")]
    if not places:
        return
    first, stop = model.finishers[places[-1]], places[-1] + 1
    known = model.known and replace(model.known, finishers=model.known.finishers[:stop])
    so_far = replace(model, finishers=model.finishers[:stop], known=known)
    again = first.spec.build(first.task, first.loss, first.n_inputs, first.n_scores)
    again.fit(as_seen(so_far, data, data.baseline(model.spec)), Key(0))
    for part in model.parts:
        part.finishers.insert(stop, again)


def _shuffled(numbers: HostArray, key: Key) -> HostArray:
    return key.child("residuals").generator().permutation(numbers)


def as_seen(model: Model, data: Dataset, baseline: HostArray) -> TrainedModel:
    def training() -> Scored:
        return _scored(model, data, _forward(model, data.inputs))

    n_rows, n_members = data.total_count, len(model.members)
    return TrainedModel(model.spec, model.forward, training, None, n_rows, baseline, n_members)


def _forward(model: Model, inputs: HostArray) -> HostArray:
    size = max(64, _CHUNK_CELLS // max(inputs.shape[1], *model.widths))
    chunks = np.split(inputs, range(size, len(inputs), size))
    return np.concatenate(parallel_map(model.forward, chunks))


def _scored(model: Model, rows: Dataset, scores: HostArray) -> Scored:
    objective = rows.objective(model.spec)
    return Scored(rows.inputs, objective, scores, rows.weights, rows.exposure, rows.groups)


def _scores(held: Scored, baseline: HostArray, task: Task[Any]) -> tuple[Score, ...]:
    """The loss beside the best constant's; and the task's metric, or the RMSE of one mean."""
    objective, both = held.objective, (held.scores, 0 * held.scores + baseline)
    loss, targets = objective.loss, objective.targets
    value, constant = (objective.mean(x) - objective.wild_part(x.shape[1]) for x in both)
    found = {f"relative {loss.spec.kind} loss": [value / (constant or 1), 1]}
    if loss.outputs == "probabilities" and not task.overrides_probabilities:
        found = {"log loss": [value, constant]}
    linked = (loss.link(each, task.width) for each in both)
    if task.metric_name:
        found[task.metric_name] = [task.metric(x, targets, objective.rows.weights) for x in linked]
    elif isinstance(task, NumericTask) and loss.outputs == "mean" and task.width == 1:
        squares = (objective.rows.mean((x - targets)[:, 0] ** 2) for x in linked)
        found["RMSE"] = [task.scaling.unit[0] * each**0.5 for each in squares]
    return tuple(
        Score(name=name, value=value, constant=constant, n_rows=len(targets))
        for name, (value, constant) in found.items()
        if not np.isnan(value)  # A metric may be undefined on a few rows.
    )

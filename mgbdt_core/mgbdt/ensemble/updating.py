"""Teach a finished model recent rows: its finishers move on, and one more corrects its scores."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.tables import Schema
from mgbdt.ensemble.finishing import as_seen
from mgbdt.ensemble.model import Model
from mgbdt.ensemble.quantiles import widened_quantiles
from mgbdt.errors import DataError
from mgbdt.interfaces import Finisher, Scored, Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec
from mgbdt.training.dataset import Dataset
from mgbdt.types import HostArray


def updated(model: Model, task: Task[Any], data: Dataset, key: Key) -> Model:
    """A new model, which shares this one's layers. `data` is encoded by `task.one_hot`."""
    assert task.one_hot is not None
    spec, width, baseline = model.spec, task.one_hot.width, model.members[0].baseline
    is_new = _new_rows(model, task.one_hot.schema, data.inputs)

    def joined(parts: list[Model]) -> Model:
        return replace(parts[0], known=model.known and parts[1], recogniser=model.recogniser)

    # Without its origin, no warm start takes the model, and so none drops what it has learned.
    parts = [replace(part, n_inputs=width, origin=None) for part in model.parts]
    recent = as_seen(joined(parts), data, baseline).training()

    def moved_on(finisher: Finisher[Any]) -> Finisher[Any]:
        twin = copy(finisher.moved_on(recent))
        twin.task = task
        return twin

    parts = [replace(part, finishers=list(map(moved_on, part.finishers))) for part in parts]
    seen = as_seen(moved := joined(parts), data, baseline)
    seen = replace(seen, held_out=seen.training(), is_new=is_new)
    if isinstance(task, NumericTask):
        seen = replace(seen, quantiles=partial(_quantiles, moved, task))
    chosen = FinisherSpec.parse(default("finisher of an update"))
    finisher = chosen.build(task, spec.build_loss(), width, spec.n_scores)
    finisher.fit(seen, key)
    return joined([replace(part, finishers=[*part.finishers, finisher]) for part in parts])


def _new_rows(model: Model, schema: Schema, inputs: HostArray) -> HostArray:
    """Without a time, all rows are taken to be new. With one, those that the model widens for."""
    future = [each for each in model.finishers if each.supports("future")]
    if schema.time is None or not future:
        return np.ones(len(inputs), np.bool_)
    is_new = (future[0].widening(model.shown(future[0], inputs)) > 1).any(axis=1)
    if not is_new.any():
        raise DataError(
            f"No row is later in {schema.columns[schema.time].name!r} than those that this model "
            "has learned from. Update with later rows, or fit it again on all rows."
        )
    return np.asarray(is_new)


def _quantiles(model: Model, task: NumericTask[Any], rows: Scored, levels: HostArray) -> HostArray:
    limits, exposure = task.encoded_limits, [] if rows.exposure is None else [rows.exposure]
    predictions = rows.objective.loss.link(rows.scores, task.width).clip(*limits)

    def answer(part: Model, own: Any) -> HostArray:
        rest = (each[own] for each in exposure)
        return widened_quantiles(part, rows.inputs[own], predictions[own], levels, limits, *rest)

    return model.mix(rows.inputs, answer)

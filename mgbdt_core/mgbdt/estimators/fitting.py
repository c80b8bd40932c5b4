"""From checked examples to a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mgbdt.ensemble import Model
from mgbdt.ensemble.bagging import Job, fit_model
from mgbdt.ensemble.origin import Origin
from mgbdt.ensemble.statistics import Codes
from mgbdt.errors import SpecError
from mgbdt.estimators.examples import Examples
from mgbdt.estimators.settings import Settings, root_key
from mgbdt.estimators.targets import Coding
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import ModelSpec
from mgbdt.specs.presets import Brief
from mgbdt.tables import OneHot, Schema
from mgbdt.training import Callback
from mgbdt.training.checkpoint import Checkpoint
from mgbdt.training.fitting import Dataset
from mgbdt.training.progress import progress_bar
from mgbdt.training.resolve import require_room, resolve
from mgbdt.types import HostArray


class Fitted(NamedTuple):
    one_hot: OneHot
    coding: Coding
    model: Model


@dataclass(frozen=True)
class Request:
    """What an estimator asks of a fit, beside its rows."""

    settings: Settings
    kind: type[Coding]
    cv: Any
    random_state: Any
    callbacks: Sequence[Callback]
    earlier: Fitted | None
    """For a warm start."""


def fit_examples(
    request: Request, schema: Schema, examples: Examples, held: Examples | None
) -> tuple[Fitted, HostArray | None]:
    """Also gives the rows' out-of-fold scores, as `fit_model` does."""
    settings, kind = request.settings, request.kind
    with thread_budget(settings.n_jobs):
        spec, one_hot, coding = _plan(request, schema, examples)
    require_room(spec, len(examples.matrix), one_hot.width)
    checkpoint = None
    if settings.checkpoint is not None:
        checkpoint = Checkpoint(settings.checkpoint, settings.checkpoint_seconds)
    key, cv = _choose_key(request, checkpoint), spec.folds if request.cv is None else request.cv

    def encode(rows: Examples) -> Dataset:
        inputs, targets = one_hot.encode(rows.matrix), coding.encode(rows.target)
        return Dataset(inputs, targets, rows.weights, rows.groups)

    with thread_budget(settings.n_jobs), serial_blas, progress_bar(settings.verbose) as bar:
        job = Job(
            spec=spec,
            data=encode(examples),
            valid=encode(held) if held else None,
            find_folds=lambda: examples.folds(cv, kind, key.child("folds")),
            codes=Codes.of(one_hot, spec),
            key=key,
            callbacks=[*bar, *request.callbacks],
            seconds=settings.time_limit,
            earlier=request.earlier.model if request.earlier else None,
            checkpoint=checkpoint,
        )
        model, held_out = fit_model(job)
    return Fitted(one_hot, coding, model), held_out


def _plan(request: Request, schema: Schema, examples: Examples) -> tuple[ModelSpec, OneHot, Coding]:
    """The resolved spec, and how rows and targets are encoded. A warm start keeps the latter."""
    settings, kind, earlier = request.settings, request.kind, request.earlier

    def choose(n_rows: int, n_targets: int) -> ModelSpec:
        brief = Brief(kind.task, n_rows, len(schema.columns), n_targets, settings.backend)
        return settings.model_spec(brief)

    if earlier is None:
        spec = choose(examples.n_counted, examples.n_targets(kind))
        one_hot = OneHot(schema, spec.max_levels)
        coding = kind.learn(examples.target, examples.weights, one_hot, spec.loss)
    else:
        one_hot, coding, model = earlier
        n_targets = len(schema.columns) if kind.task == "gaps" else coding.width
        spec = choose(_origin(model).n_rows, n_targets)
    spec = resolve(spec, settings.backend, kind.task, one_hot.width, coding.width)
    return spec, one_hot, coding


def _choose_key(request: Request, checkpoint: Checkpoint | None) -> Key:
    """A fit that carries on from another keeps its randomness."""
    if request.earlier is not None:
        return _origin(request.earlier.model).key
    if request.random_state is None and checkpoint is not None and checkpoint.key is not None:
        return checkpoint.key
    return root_key(request.random_state)


def _origin(model: Model) -> Origin:
    if model.origin is None:
        raise SpecError("This model can't be trained further. Set warm_start=False.")
    return model.origin

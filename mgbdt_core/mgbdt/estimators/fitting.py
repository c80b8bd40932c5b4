"""From checked examples to a fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mgbdt.data.background import make_background
from mgbdt.data.examples import Examples, LabelWeights, read_weights
from mgbdt.data.features import describe
from mgbdt.data.giveaways import find_giveaways
from mgbdt.data.monotone import feature_signs
from mgbdt.data.notes import Notes
from mgbdt.data.subjects import with_anonymous
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.targets import Numbers, TargetSchema, check_range
from mgbdt.ensemble import Model, warm_start
from mgbdt.ensemble.bagging import Job, cross_fit, fit_models
from mgbdt.ensemble.finishing import balance
from mgbdt.ensemble.held_out import find_held_out, fit_residuals, score_held_out
from mgbdt.ensemble.provenance import Provenance
from mgbdt.ensemble.recurring import mixed_scores, one_job, two_jobs
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.settings import Settings, root_key
from mgbdt.estimators.supervised_settings import chosen_metric, constrained_columns
from mgbdt.interfaces.lookup import Lookups
from mgbdt.runtime import Key, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import LossSpec, ModelSpec
from mgbdt.specs.presets import PresetContext
from mgbdt.subjects.arranging import Arrangement
from mgbdt.subjects.describing import EVAL_SET, NO_FOLDS, describe_folds
from mgbdt.training import Callback
from mgbdt.training.checkpoint import Checkpoint
from mgbdt.training.fitting import Dataset
from mgbdt.training.progress import progress_bar
from mgbdt.training.resolve import require_room, resolve
from mgbdt.training.screening import find_idle_columns
from mgbdt.types import HostArray

LabelWeigher = Callable[[HostArray, HostArray], LabelWeights]
"""Is given the training labels, and the total sample weight of each."""


class Fitted(NamedTuple):
    one_hot: OneHot
    target_schema: TargetSchema
    model: Model


@dataclass(frozen=True)
class Request:
    """What an estimator asks of a fit, beside its rows."""

    settings: Settings
    kind: type[TargetSchema]
    cv: Any
    random_state: Any
    callbacks: Sequence[Callback]
    earlier: Fitted | None
    """For a warm start."""
    weigh_labels: LabelWeigher | None = None
    cross_fits: bool = False
    """Every row's out-of-fold branch scores are wanted, even if the fit itself gives few."""
    keeps_preset: bool = False
    """`earlier` was fitted under this `preset` and `hidden`."""
    subject: int | None = None
    """The position of the column that the user named as the subject."""
    read_as_id: Callable[[int], tuple[Schema, Examples, Examples | None]] | None = None
    """Reads the rows again, with the numbers of one column as categories."""


def fit_examples(
    request: Request, schema: Schema, examples: Examples, held: Examples | None
) -> tuple[Fitted, HostArray | None]:
    """Also gives the rows' out-of-fold scores, as `fit_models` does."""
    settings, kind = request.settings, request.kind
    if request.weigh_labels is not None:
        labels, numbers = np.unique(examples.target, return_inverse=True)
        by_label = request.weigh_labels(labels, np.bincount(numbers, examples.weights))
        examples, held = _weigh(examples, by_label), held and _weigh(held, by_label)
    with thread_budget(settings.n_jobs), serial_blas:
        spec, one_hot, target_schema = _plan_for(request, schema, examples, held)
    examples = examples.blanked(one_hot.schema.ignored)
    require_room(spec, len(examples.matrix), one_hot.width)
    checkpoint = open_checkpoint(request)
    key, cv = choose_key(request, checkpoint), spec.folds if request.cv is None else request.cv

    if isinstance(target_schema, Numbers):
        columns = examples.target.reshape(len(examples.target), -1)
        if request.earlier is not None and columns.shape[1] == target_schema.width:
            target_schema = target_schema.allowing(columns.min(axis=0), columns.max(axis=0))
        for each in filter(None, [held, request.earlier and examples]):
            check_range(float(each.target.min()), spec.build_loss().spec)

    def encode(rows: Examples) -> Dataset:
        inputs, targets = one_hot.encode(rows.matrix), target_schema.encode(rows.target)
        return Dataset(inputs, targets, rows.weights, rows.any_groups, exposure=rows.exposure)

    schema = one_hot.schema
    rows = Arrangement(examples, np.arange(len(examples.matrix)), schema)
    if isinstance(cv, Integral) and spec.holds_out:
        search = key.child("folds").child("groups"), request.subject
        with thread_budget(settings.n_jobs), serial_blas:
            rows = Arrangement.of(
                examples, schema, kind, *search, constrained_columns(settings, schema)
            )
    name = rows.id_column
    if name is not None and not schema.columns[name].is_categorical and request.read_as_id:
        return fit_examples(replace(request, read_as_id=None), *request.read_as_id(name))
    if kind.task != "gaps" and request.earlier is None:
        one_hot = OneHot(with_anonymous(schema, [name, *schema.ignored]), spec.max_levels)

    with thread_budget(settings.n_jobs), serial_blas, progress_bar(settings.verbose) as bar:
        data = encode(rows.examples)
        job = Job(
            spec=spec,
            data=data,
            valid=encode(held) if held else None,
            features=describe(one_hot),
            key=key,
            callbacks=[*bar, *request.callbacks],
            seconds=settings.time_limit,
            earlier=request.earlier.model if request.earlier else None,
            checkpoint=checkpoint,
            found_groups=examples.groups is None,
            metric=chosen_metric(settings, target_schema, spec, data, bool(held)),
        )
        split = partial(Examples.folds, cv=cv, kind=kind, key=key.child("folds"))
        recogniser = Lookups()
        if held is None and kind.task != "gaps":
            recogniser = rows.recogniser(data.inputs, job.features, spec.signs)
        jobs: Sequence[Job]
        if recogniser.trees:
            jobs = two_jobs(job, rows, split, one_hot)
        else:
            jobs = [one_job(job, rows, split, request.subject, held)]
        if job.earlier and job.earlier.known and len(jobs) == 1:
            raise SpecError(
                "This model has a second one for known subjects, so a warm start needs the rows "
                "and the inner folds of the first fit. Set warm_start=False to train afresh."
            )
        model, held_out = _fit_jobs(jobs, recogniser, target_schema)
        folds = describe_folds(rows, cv, len(jobs) > 1) if spec.holds_out else NO_FOLDS
        giveaways = find_giveaways(examples, one_hot.schema, kind)
        notes = {"folds": EVAL_SET if held else folds, "giveaways": giveaways}
        model.notes = model.notes.model_copy(update=notes)
        if kind.task != "gaps":
            model.background = make_background(
                examples.matrix, examples.weights, one_hot.schema, key.child("background")
            )
        if request.cross_fits and spec.is_composite and (held or not spec.bagged or len(jobs) > 1):
            held_out = list(map(cross_fit, jobs))
    scores = mixed_scores(rows, *held_out) if len(jobs) > 1 and spec.is_composite else held_out[0]
    return Fitted(one_hot, target_schema, model), None if scores is None else scores[rows.places]


def _fit_jobs(
    jobs: Sequence[Job], recogniser: Lookups, target: TargetSchema
) -> tuple[Model, list[Any]]:
    """The finished model, and each job's out-of-fold scores."""
    trained, limits, unit = fit_models(*jobs), None, 1.0
    if isinstance(target, Numbers):
        limits, unit = target.encoded_limits, float(target.scaling.unit[0])
    for job, (model, held_out) in zip(jobs, trained, strict=True):
        if limits is not None:
            balance(model, job.data.counted(), limits)
        if held := find_held_out(model, job, held_out):
            model.notes = Notes(scores=score_held_out(model, job.data, held, unit))
            if limits is not None:
                model.residuals = fit_residuals(model, job, held, limits)
    model = trained[0].model
    if recogniser.trees:
        model.known, model.recogniser = trained[1].model, recogniser
        if limits is not None and model.known_shares(jobs[1].data.inputs).min() < 1:
            balance(model, jobs[1].data.counted(), limits)
    return model, [each.held_out for each in trained]


def _plan_for(
    request: Request, schema: Schema, examples: Examples, held: Examples | None
) -> tuple[ModelSpec, OneHot, TargetSchema]:
    """`plan` for these rows. A model with branches leaves out their idle columns."""
    kind = request.kind
    n_rows, n_targets = examples.n_counted, examples.n_targets(kind)
    learn = partial(kind.learn, examples.target, examples.weights)
    planned = plan(request, schema, n_rows, n_targets, learn)
    spec = planned[0]
    if held and spec.holds_out and kind.task == "classes" and held.n_targets(kind) == 1 < n_targets:
        raise DataError("eval_set holds one class, so it can't show when to stop. Add the others.")
    if spec.branches and kind.task != "gaps" and request.earlier is None:
        data = Dataset(examples.matrix, planned[2].encode(examples.target), examples.weights)
        spared = {request.subject, *constrained_columns(request.settings, schema)}
        if idle := find_idle_columns(schema, data, spec, spared, Key(0)):
            schema = replace(schema, ignored=(*schema.ignored, *idle))
            return plan(request, schema, n_rows, n_targets, learn)
    return planned


def _weigh(rows: Examples, by_label: LabelWeights) -> Examples:
    return replace(rows, weights=read_weights(rows.weighed(by_label), len(rows.target)))


def plan(
    request: Request,
    schema: Schema,
    n_rows: int,
    n_targets: int,
    learn_target: Callable[[OneHot, LossSpec | None], TargetSchema],
) -> tuple[ModelSpec, OneHot, TargetSchema]:
    """The resolved spec, and how rows and targets are encoded. A warm start keeps the latter."""
    settings, kind, earlier = request.settings, request.kind, request.earlier

    def choose(n_rows: int, n_targets: int) -> ModelSpec:
        n_columns = len(schema.columns) - len(schema.ignored) + len(schema.texts)
        context = PresetContext(kind.task, n_rows, n_columns, n_targets, settings.backend)
        return settings.model_spec(context)

    if earlier is None:
        spec = choose(n_rows, n_targets)
        one_hot = OneHot(schema, spec.max_levels)
        target_schema = learn_target(one_hot, spec.loss)
    else:
        one_hot, target_schema, model = earlier
        n_targets = len(schema.columns) if kind.task == "gaps" else target_schema.width
        spec = choose(_origin(model).n_rows, n_targets)
    signs = feature_signs(constrained_columns(settings, schema), describe(one_hot))
    spec = resolve(spec, settings.backend, kind.task, one_hot.width, target_schema.width, signs)
    is_preset = request.keeps_preset and settings.spec is None
    if earlier and is_preset and not warm_start.has_shape(earlier.model, spec):
        # Presets change between releases, and a saved model keeps the shape that it has.
        own = settings.model_copy(update={"spec": earlier.model.spec})
        return plan(replace(request, settings=own), schema, n_rows, n_targets, learn_target)
    return spec, one_hot, target_schema


def open_checkpoint(request: Request) -> Checkpoint | None:
    path, seconds = request.settings.checkpoint, request.settings.checkpoint_seconds
    return None if path is None else Checkpoint(path, seconds)


def choose_key(request: Request, checkpoint: Checkpoint | None) -> Key:
    """A fit that carries on from another keeps its randomness."""
    if request.earlier is not None:
        return _origin(request.earlier.model).key
    if request.random_state is None and checkpoint is not None and checkpoint.key is not None:
        return checkpoint.key
    return root_key(request.random_state)


def _origin(model: Model) -> Provenance:
    if model.origin is None:
        raise SpecError("This model can't be trained further. Set warm_start=False.")
    return model.origin

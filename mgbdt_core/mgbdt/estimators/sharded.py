"""Plan a fit on Dask collections, and make an ordinary model of what the workers learn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from mgbdt.data.derived import TrainingReader
from mgbdt.data.features import describe
from mgbdt.data.subjects import find_subject
from mgbdt.data.tables import Schema
from mgbdt.data.targets import Numbers
from mgbdt.distributed import partitions, targets
from mgbdt.distributed.cluster import Cluster, connect
from mgbdt.distributed.columns import complete_schema, infer_schema, refuse_texts
from mgbdt.distributed.partitions import Partitions
from mgbdt.distributed.shard import ShardTask
from mgbdt.distributed.supervisor import Supervisor
from mgbdt.distributed.traits import check_spec
from mgbdt.ensemble import Member, Model, warm_start
from mgbdt.ensemble.provenance import Provenance
from mgbdt.ensemble.schedule import Schedule
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.fitting import Fitted, Request, choose_key, open_checkpoint, plan
from mgbdt.specs.presets import PresetContext
from mgbdt.training.checkpoint import Checkpoint
from mgbdt.training.fitting import Dataset, kept_network
from mgbdt.training.progress import progress_bar
from mgbdt.training.snapshot import Snapshot
from mgbdt.training.stem import Stem

_PART = "main 0"


def fit_collections(
    request: Request,
    sets: Sequence[tuple[Any, ...]],
    reader: TrainingReader,
) -> Fitted:
    """`sets` has `(X, y, sample_weight, groups)`, or the start of it, to train and to validate."""
    X, y = sets[0][:2]
    if X.ndim != 2:
        raise DataError(f"Expected a 2D table, got a {X.ndim}D Dask {type(X).__name__}.")
    if y is None and request.kind.task != "gaps":
        raise DataError(f"{reader.owner} requires y to be passed, but the target y is None.")
    asked, request = request.settings, _for_shards(request, X.shape[1])
    with connect() as cluster:
        fitted = _fit(cluster, request, sets, reader)
    if asked.spec is None and (ran := request.settings.preset.kind) != asked.preset.kind:
        remark = f"On Dask, the {ran!r} preset ran in place of {asked.preset.kind!r}."
        fitted.model.notes = fitted.model.notes.model_copy(update={"remarks": (remark,)})
    return fitted


def _for_shards(request: Request, n_columns: int) -> Request:
    """The request with its preset's form for shards. Refuses a model that can't be sharded."""
    settings = request.settings
    # No row has been read yet. Their number and the targets' change sizes, and not kinds of parts.
    context = PresetContext(request.kind.task, 10**6, n_columns, 2, settings.backend)
    settings = settings.model_copy(update={"preset": settings.preset.build().for_shards()})
    check_spec(settings.model_spec(context), settings.backend)
    if not (request.cv is None or (isinstance(request.cv, Integral) and int(request.cv) >= 2)):
        raise SpecError(
            "On a Dask collection, cv must be a number of folds, at least 2. For any other split, "
            "pass groups or an eval_set."
        )
    return replace(request, settings=settings)


def _fit(
    cluster: Cluster,
    request: Request,
    sets: Sequence[tuple[Any, ...]],
    reader: TrainingReader,
) -> Fitted:
    settings, kind, checkpoint = request.settings, request.kind, open_checkpoint(request)
    schema, tables = _read(cluster, request, sets, reader)
    summaries = [targets.summarise(table, kind) for table in tables]
    if request.weigh_labels is not None:
        by_label = request.weigh_labels(summaries[0].labels, summaries[0].totals)
        tables = [targets.weigh(table, by_label) for table in tables]
        summaries = [targets.summarise(table, kind) for table in tables]

    found = summaries[0]
    n_targets = len(found.labels) or int(np.prod(found.row_shape))
    learn = partial(targets.learn_target, tables[0], found, kind)
    spec, one_hot, target_schema = plan(request, schema, found.n_counted, n_targets, learn)
    check_spec(spec, settings.backend)
    if request.earlier and isinstance(target_schema, Numbers) and n_targets == target_schema.width:
        target_schema = target_schema.allowing(found.low, found.high)
    n_folds = int(request.cv or spec.folds) if spec.patience and len(tables) == 1 else None
    with progress_bar(settings.verbose) as bar:
        callbacks = [*bar, *request.callbacks]
        has_callbacks = bool(callbacks or settings.time_limit)
        digests = [each.digest for each in summaries]
        key = choose_key(request, checkpoint)
        task = ShardTask(spec, one_hot, target_schema, key, n_folds, digests, has_callbacks)
        subject, has_groups = find_subject(schema, reader.subject), sets[0][3] is not None
        task = replace(task, subject=None if has_groups else subject)
        if kind.task == "classes":
            classes = np.empty((found.n_counted, 0)), target_schema.encode(found.labels)
            task = replace(task, classes=Dataset(*classes, found.totals))
        origin, resumed = _starting_point(request, task, found.n_counted, checkpoint)
        callback = Schedule(callbacks, settings.time_limit, 1, 1).begin(_PART)
        record = partial(checkpoint.record, _PART) if checkpoint else None
        done, outcome = Supervisor(task, tables, settings.n_jobs, callback, resumed, record).train()
    if checkpoint is not None:
        checkpoint.write()
    (chain,) = spec.chains
    networks = {chain.name: kept_network(chain, one_hot.width, None, done)}
    unused_baseline = np.zeros(spec.n_scores, np.float32)  # Only branches start from one.
    member = Member(
        spec.chains, unused_baseline, {chain.name: Stem([], describe(one_hot))}, networks
    )
    model = Model(
        spec, [member], np.ones(1, np.float32), origin=origin, intercept=outcome.intercept
    )
    model.residuals, model.background = outcome.residuals, outcome.background
    model.scale, model.notes = outcome.scale, outcome.notes
    return Fitted(one_hot, target_schema, model)


def _read(
    cluster: Cluster,
    request: Request,
    sets: Sequence[tuple[Any, ...]],
    reader: TrainingReader,
) -> tuple[Schema, list[Partitions]]:
    """Once this returns, the workers may drop the partitions as they were loaded."""
    tables = list[Partitions]()
    schema = request.earlier and request.earlier.one_hot.schema
    for X, *columns in sets:
        named = dict(zip(("y", "sample_weight", "groups"), columns, strict=False))
        table, pieces = partitions.load(cluster, X, **named)
        if schema and not tables:
            refuse_texts([schema.columns[model.source].name for model in schema.texts])
            cluster.wait(table.map(schema.refuse_unseen).futures)
        schema = schema or infer_schema(table, reader)
        tables.append(partitions.read(table, pieces, schema, request.kind))
    assert schema is not None
    return schema if request.earlier else complete_schema(schema, tables[0], reader), tables


def _starting_point(
    request: Request, task: ShardTask, n_rows: int, checkpoint: Checkpoint | None
) -> tuple[Provenance, Snapshot | None]:
    """Check that the earlier model and the checkpoint suit this fit, and find where it stands."""
    spec, resumed = task.spec, None
    digest = f"sharded {task.digests} {task.n_folds}" + f" {task.subject}" * (
        task.subject is not None
    )
    earlier = request.earlier and request.earlier.model
    if earlier and earlier.origin:
        warm_start.check_settings(earlier, spec)
        if earlier.origin.digest != digest:
            warm_start.check_other_rows(spec, holds_out=task.n_folds is not None)
        n_rows = earlier.origin.n_rows
        resumed = Snapshot.at_best(earlier.chain, spec.epochs) if earlier.chain else None
    if checkpoint is not None:
        identity = {
            "settings": [spec.to_dict(), request.settings.time_limit],
            "warm start": earlier and earlier.histories()["train"],
            "rows or inner folds": digest,
        }
        checkpoint.claim(task.key, identity)
        resumed = checkpoint.snapshots.get(_PART, resumed)
    return Provenance(task.key, n_rows, digest), resumed

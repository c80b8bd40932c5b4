"""`OnDask`: the steps of a fit on rows that a cluster's workers hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import prod
from numbers import Integral
from typing import Any

from mgbdt.data.class_weights import weigh_classes
from mgbdt.data.subjects import find_subject
from mgbdt.distributed import partitions, targets
from mgbdt.distributed.cluster import connect
from mgbdt.distributed.columns import check_warm_start, infer_schema, with_quantiles
from mgbdt.distributed.shard import ShardJob, model_of
from mgbdt.distributed.supervisor import Supervisor
from mgbdt.distributed.traits import check_spec
from mgbdt.ensemble import Model, warm_start
from mgbdt.ensemble.plan import Plan
from mgbdt.ensemble.provenance import Provenance
from mgbdt.ensemble.schedule import Schedule
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.training_rows import TrainingRows
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask, ScaledTask
from mgbdt.training import Callback
from mgbdt.training.snapshot import Snapshot
from mgbdt.types import HostArray

_PART = "main 0"


class OnDask(TrainingRows):
    tables: list[partitions.Partitions]

    @contextmanager
    def opened(self) -> Iterator[None]:
        asked = self.settings.preset
        self.settings = self.settings.model_copy(update={"preset": asked.build().for_shards()})
        self.replaced = asked.kind if self.settings.spec is None else None
        self._refuse_what_cannot_be_sharded()
        with connect() as self.cluster:
            yield

    def read(self) -> None:
        self._read_partitions()
        self.summaries = [targets.summarise(table, self.task) for table in self.tables]
        if (class_weight := self.settings.class_weight) is not None:
            found = self.summaries[0]
            by_label = weigh_classes(class_weight, found.labels, found.totals)
            self.tables = [targets.weigh(table, by_label) for table in self.tables]
            self.summaries = [targets.summarise(table, self.task) for table in self.tables]
        found = self.summaries[0]
        self._found(self.schema, found.n_counted, len(found.labels) or prod(found.row_shape))

    def split(self, plan: Plan) -> Plan:
        """The workers deal out the rows, as only they can see them."""
        check_spec(plan.spec, self.settings.backend)
        holds_out = plan.spec.patience and len(self.tables) == 1
        self.n_folds = int(self.settings.cv or plan.spec.folds) if holds_out else None
        has_groups = self.sets[0][3] is not None
        self.subject = None if has_groups else find_subject(self.schema, self.settings.subject)
        return plan

    def train(self, plan: Plan, callbacks: Sequence[Callback]) -> None:
        settings, checkpoint = self.settings, self.checkpoint
        digests, has_callbacks = [each.digest for each in self.summaries], bool(callbacks)
        asks = has_callbacks or settings.time_limit is not None
        earlier = self.earlier if plan.spec.from_baseline else None
        baseline = earlier.model.members[0].baseline if earlier else None
        job = ShardJob(plan, self.n_folds, digests, asks, self.subject, baseline)
        self.origin, resumed = self._starting_point(job)
        callback = Schedule(callbacks, settings.time_limit, 1, 1).begin(_PART)
        record = partial(checkpoint.record, _PART) if checkpoint else None
        supervisor = Supervisor(job, self.tables, settings.n_jobs, callback, resumed, record)
        self.done, self.outcome = supervisor.train()
        if checkpoint is not None:
            checkpoint.write()

    def finish(self, plan: Plan) -> Model:
        """The workers fitted the finishers as their last step, while they held the rows."""
        model = model_of(plan, self.done, self.outcome.stem, self.outcome.baseline)
        model.finishers, model.background = self.outcome.finishers, self.outcome.background
        ran, layers = self.settings.preset.kind, ", ".join(x.kind for x in plan.spec.layers)
        remark = f"On Dask, the {ran!r} preset ran in place of {self.replaced!r}: {layers}."
        remarks = () if self.replaced in (None, ran) else (remark,)
        model.notes = self.outcome.notes.model_copy(update={"remarks": remarks})
        model.origin = self.origin
        return model

    def _learn(self, task: Task[Any]) -> None:
        targets.learn_target(self.tables[0], self.summaries[0], task)

    def _target_range(self, task: NumericTask[Any]) -> tuple[HostArray, HostArray]:
        return self.summaries[0].low, self.summaries[0].high

    def _refuse_what_cannot_be_sharded(self) -> None:
        settings, task, (X, y, *_) = self.settings, self.task, self.sets[0]
        if X.ndim != 2:
            raise DataError(f"Expected a 2D table, got a {X.ndim}D Dask {type(X).__name__}.")
        if y is None and not task.supports("unsupervised"):
            raise DataError(f"{self.owner} requires y to be passed, but the target y is None.")
        if not (task.supports("categorical") or isinstance(task, ScaledTask)):
            raise SpecError(
                f"A fit on a Dask collection can't learn the {task.spec.kind!r} task, as it takes "
                "numbers or one class for each row, and no multi-label target. Call .compute()."
            )
        if settings.related:
            raise SpecError("A fit on a Dask collection takes no related=. Call .compute().")
        if settings.time is not None:
            raise SpecError("A fit on a Dask collection takes no time=. Call .compute().")
        if settings.eval_metric is not None or task.metric_name:
            raise SpecError("A fit on a Dask collection takes no eval_metric.")
        # No row has been read yet. Their number changes the sizes of parts, and not their kinds.
        check_spec(settings.model_spec(task.spec.kind, 10**6, X.shape[1], 2), settings.backend)
        if not (
            settings.cv is None or (isinstance(settings.cv, Integral) and int(settings.cv) > 1)
        ):
            raise SpecError(
                "On a Dask collection, cv must be a number of folds, at least 2. For any other "
                "split, pass groups or an eval_set."
            )

    def _read_partitions(self) -> None:
        """Once this returns, the workers may drop the partitions as they were loaded."""
        self.tables = []
        schema = self.earlier and self.earlier.one_hot.schema
        layers = self._table_layers(10**6, self.sets[0][0].shape[1], 2)
        for X, *columns in self.sets:
            named = dict(zip(("y", "sample_weight", "groups"), columns, strict=False))
            table, pieces = partitions.load(self.cluster, X, **named)
            if schema and not self.tables:
                check_warm_start(schema, table)
            schema = schema or infer_schema(table, self.reader, layers)
            self.tables.append(partitions.read(table, pieces, schema, self.task))
        assert schema is not None
        is_new = self.earlier is None
        self.schema = with_quantiles(schema, self.tables[0]) if is_new else schema

    def _starting_point(self, job: ShardJob) -> tuple[Provenance, Snapshot | None]:
        """What the model is trained from, and where any earlier model or checkpoint left off."""
        spec, earlier, resumed = job.plan.spec, self.earlier and self.earlier.model, None
        digest = f"sharded {job.digests} {job.n_folds}"
        digest += "" if job.subject is None else f" {job.subject}"
        origin = Provenance(self.key, self._origin.n_rows if earlier else self.n_rows, digest)
        settings = [self.settings.time_limit]
        holds_out = job.n_folds is not None or bool(spec.stem)
        warm_start.check_start(spec, origin, earlier, self.checkpoint, holds_out, settings)
        if earlier and earlier.chain:
            resumed = Snapshot.at_best(earlier.chain, spec.epochs)
        return origin, self.checkpoint.snapshots.get(_PART, resumed) if self.checkpoint else resumed

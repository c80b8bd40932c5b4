"""What each worker runs: the one training loop, on its own rows."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from time import sleep
from typing import Any

import numpy as np
from distributed import Queue

from mgbdt.data.background import make_background
from mgbdt.data.examples import Examples
from mgbdt.data.giveaways import find_giveaways
from mgbdt.data.notes import Notes
from mgbdt.data.tables import OneHot
from mgbdt.data.targets import Numbers, TargetSchema
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.holdout import RowSample, by_subject, hold_out
from mgbdt.distributed.link import WorkerLink
from mgbdt.distributed.partitions import Partition
from mgbdt.distributed.reports import Outcome, Progress, Report, ReportCodec, StopQuery
from mgbdt.distributed.rows import ShardRows
from mgbdt.ensemble import Model
from mgbdt.ensemble.finishing import temper
from mgbdt.ensemble.held_out import HeldOut, score_held_out
from mgbdt.ensemble.residuals import Residuals
from mgbdt.errors import ClusterError
from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
from mgbdt.subjects.arranging import Arrangement
from mgbdt.subjects.describing import EVAL_SET, NO_FOLDS, TOO_FEW, describe_folds
from mgbdt.training.balance import find_intercept
from mgbdt.training.fitting import Dataset, kept_network
from mgbdt.training.loop import Sample, train
from mgbdt.training.monitor import Epoch, Monitor
from mgbdt.training.network import Network
from mgbdt.training.resolve import require_room
from mgbdt.training.snapshot import Snapshot
from mgbdt.types import HostArray


@dataclass(frozen=True)
class ShardTask:
    """What every worker is to train."""

    spec: ModelSpec
    one_hot: OneHot
    target_schema: TargetSchema
    key: Key
    n_folds: int | None
    """Hold out one of this many folds of the training rows."""
    digests: list[int]
    """Of the training rows, and of the user's validation rows if there are any."""
    has_callbacks: bool
    """Whether the client wants a say after each epoch."""
    subject: int | None = None
    """The position of the column that the user named as the subject, unless there are groups."""
    classes: Dataset | None = None
    """For tempering a classifier: the number of rows, and each class with its total weight."""


@dataclass(frozen=True)
class ClientChannel:
    """The first worker's queues to the client. They go by name: a pickled one is never freed."""

    reports: str
    answers: str
    resumed: Snapshot | None


def train_shard(
    task: ShardTask,
    comm: Communicator,
    link: WorkerLink,
    share: tuple[ClientChannel | None, list[list[Partition]]],
) -> None:
    """`share` has this worker's parts of each table in `task.digests`."""
    channel, tables = share
    resumed = comm.gather(channel.resumed if channel else None)[0]
    if channel is None:
        _train(task, comm, tables, resumed, None)
        return
    with closing(Queue(channel.reports)) as reports, closing(Queue(channel.answers)) as answers:
        reporter = Reporter(reports, answers, comm, link)
        reporter.report(None)  # Everyone is here.
        _train(task, comm, tables, resumed, reporter)


class Reporter:
    """Keeps the client informed."""

    def __init__(
        self, reports: Queue, answers: Queue, comm: Communicator, link: WorkerLink
    ) -> None:
        self._reports, self._answers, self._comm, self._link = reports, answers, comm, link
        self._codec = ReportCodec()

    def report(self, report: Report) -> None:
        self._link.check()
        self._reports.put(self._codec.write(report))

    def record(self, snapshot: Snapshot) -> None:
        self.report(Progress(snapshot, self._comm.n_exchanges, self._link.n_bytes))

    def ask(self, epoch: Epoch) -> bool:
        self.report(StopQuery(epoch.number, epoch.losses, epoch.network.state(), epoch.is_last))
        while not (answers := self._answers.get(batch=True)):
            sleep(0.005)
            self._link.check()
        return bool(answers[0])


def _train(
    task: ShardTask,
    comm: Communicator,
    tables: list[list[Partition]],
    resumed: Snapshot | None,
    reporter: Reporter | None,
) -> None:
    _check_rows(task, comm, tables)
    parts, *others = (sorted(each, key=lambda part: part.first) for each in tables)
    require_room(task.spec, sum(len(part.hashes) for part in parts), task.one_hot.width)
    kind, key, chain = type(task.target_schema), task.key.child("folds"), task.spec.chains[0]
    schema = task.one_hot.schema
    parts = [by_subject(part, schema, task.subject) for part in parts]
    sample, encode = RowSample.gather(comm, parts, key), partial(_encode, task, comm)
    held: Sequence[Any] = [0.0] * len(parts)
    folds = EVAL_SET if others else NO_FOLDS
    if task.n_folds:
        arranged = Arrangement.of(sample.examples, schema, kind, key.child("groups"))
        held = hold_out(sample, arranged, parts, kind, task.n_folds, key)
        folds = _describe_folds(task, arranged)

    def ask(epoch: Epoch) -> bool:
        return bool(comm.gather(reporter and reporter.ask(epoch))[0])

    def run() -> Snapshot:
        samples = {"train": encode(parts, [1 - share for share in held])}
        samples["valid"] = encode(others[0]) if others else encode(parts, held)
        samples = {name: each for name, each in samples.items() if each.objective.rows.total_count}
        record = reporter.record if reporter else None
        monitor = Monitor([ask] if task.has_callbacks else [], resumed, record)
        with np.errstate(over="ignore", invalid="ignore"):  # The monitor reports divergence.
            train(Network(chain, task.one_hot.width), samples, monitor, task.key)
        return monitor.snapshot(is_done=True)

    done = resumed if resumed and resumed.is_done else run()
    target, network = task.target_schema, kept_network(chain, task.one_hot.width, None, done)
    model = Model(task.spec, [], np.ones(0, np.float32))  # Only its scale and intercept are used.
    if isinstance(target, Numbers):
        rows = encode(parts)
        model.intercept = find_intercept(
            rows.objective, network.forward(rows.inputs), target.encoded_limits
        )
    # The weights of a tally count rows, so it holds more evidence than its length shows.
    is_tally = any(comm.gather(any(np.any(share % 1) for share in held)))
    if task.classes and not is_tally:
        model = temper(model, task.classes, None)
    unseen = RowSample.gather(comm, others[0] if others else list(map(_weighted, parts, held)), key)
    if reporter:
        reporter.report(_outcome(task, model, network, sample.examples, unseen.examples, folds))


def _describe_folds(task: ShardTask, rows: Arrangement) -> str:
    said = describe_folds(rows, task.n_folds)
    if task.subject is not None:
        said = (
            f"You named {rows.schema.columns[task.subject].name!r} as the subject. {task.n_folds} "
            "folds kept each subject whole, so scores are those of new subjects."
        )
    return f"{said} One of the folds was held out."


def _outcome(
    task: ShardTask, model: Model, network: Network, seen: Examples, unseen: Examples, folds: str
) -> Outcome:
    """Learn the rest from a sample of all the rows, and a sample of the held-out ones."""
    target, schema, key = task.target_schema, task.one_hot.schema, task.key.child("folds")
    residuals, unit, background = Residuals(), 1.0, None
    notes = Notes(folds=folds, giveaways=find_giveaways(seen, schema, type(target)))
    if len(unseen.matrix):
        inputs = task.one_hot.encode(unseen.matrix)
        valid = Dataset(inputs, target.encode(unseen.target), unseen.weights)
        scores = model.forward_held_out(network.forward(inputs), inputs)
        if isinstance(target, Numbers):
            loss, unit = task.spec.build_loss(), float(target.scaling.unit[0])
            residuals = Residuals.fit(valid, scores, loss, target.encoded_limits, key)
        data = Dataset(seen.matrix, target.encode(seen.target), seen.weights)
        found = score_held_out(model, data, HeldOut(valid, scores), unit)
        notes = notes.model_copy(update={"scores": found})
    elif task.n_folds:
        notes = notes.model_copy(update={"folds": TOO_FEW})
    if target.task != "gaps":
        background = make_background(seen.matrix, seen.weights, schema, key)
    return Outcome(model.intercept, residuals, background, model.scale, notes)


def _weighted(part: Partition, shares: HostArray | float) -> Partition:
    weights = shares * (part.counted if part.examples.weights is None else part.examples.weights)
    return replace(part, examples=replace(part.examples, weights=np.asarray(weights, np.float64)))


def _check_rows(task: ShardTask, comm: Communicator, tables: list[list[Partition]]) -> None:
    own = [sum(part.digest(type(task.target_schema)) for part in parts) for parts in tables]
    if [sum(each) % 2**64 for each in zip(*comm.gather(own), strict=True)] != task.digests:
        raise ClusterError(
            "A lost partition came out with other rows, or in another order, when Dask computed it "
            "again, so the fit can't carry on. Seed any random steps, or save the table first, "
            "such as with to_parquet."
        )


def _encode(
    task: ShardTask,
    comm: Communicator,
    parts: list[Partition],
    shares: Sequence[HostArray | float] | None = None,
) -> Sample:
    """The rows with these shares of their weights. This worker may be left with none."""
    weights = [
        share * (part.counted if part.examples.weights is None else part.examples.weights)
        for part, share in zip(parts, shares or [1.0] * len(parts), strict=True)
    ]
    counts = {part.first: int(np.sum(own > 0)) for part, own in zip(parts, weights, strict=True)}
    count, done = sum(counts.values()), 0
    inputs = np.empty((count, task.one_hot.width), np.float32)
    wanted, kept = np.empty((count, task.target_schema.width), np.float32), np.empty(count)
    for part, own in zip(parts, weights, strict=True):
        place, mask = slice(done, done := done + counts[part.first]), own > 0
        inputs[place] = task.one_hot.encode(part.examples.matrix[mask])
        wanted[place] = task.target_schema.encode(part.examples.target)[mask]
        kept[place] = own[mask]
    has_weights = any(comm.gather(any(part.examples.weights is not None for part in parts)))
    rows = ShardRows.number(comm, counts, kept if has_weights else None)
    return Sample(inputs, Objective(task.spec.build_loss(), wanted, rows))

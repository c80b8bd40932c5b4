"""What each worker runs: the one training loop, on its own rows."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from time import sleep
from typing import Any

import numpy as np
from distributed import Queue

from mgbdt.data.background import make_background
from mgbdt.data.features import Features
from mgbdt.data.giveaways import find_giveaways
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.holdout import RowSample, by_subject, hold_out
from mgbdt.distributed.link import WorkerLink
from mgbdt.distributed.partitions import Partition
from mgbdt.distributed.reports import Outcome, Progress, Report, ReportCodec, StopQuery
from mgbdt.distributed.rows import ShardRows
from mgbdt.distributed.stems import add_stem
from mgbdt.ensemble import Member, Model
from mgbdt.ensemble.finishing import finish, sample_held_out
from mgbdt.ensemble.plan import Plan
from mgbdt.errors import ClusterError
from mgbdt.interfaces import Objective
from mgbdt.runtime import HOST, Device
from mgbdt.specs import ChainSpec
from mgbdt.subjects.arranging import Arrangement
from mgbdt.subjects.describing import EVAL_SET, NO_FOLDS, TOO_FEW, describe_folds
from mgbdt.training.dataset import Dataset
from mgbdt.training.fitting import kept_network
from mgbdt.training.loop import train
from mgbdt.training.monitor import Epoch, Monitor
from mgbdt.training.network import Network
from mgbdt.training.resolve import require_room
from mgbdt.training.snapshot import Snapshot
from mgbdt.training.stem import Stem
from mgbdt.types import HostArray


@dataclass(frozen=True)
class ShardJob:
    """What every worker is to train."""

    plan: Plan
    n_folds: int | None
    """Hold out one of this many folds of the training rows."""
    digests: list[int]
    """Of the training rows, and of the user's validation rows if there are any."""
    has_callbacks: bool
    """Whether the client wants a say after each epoch."""
    subject: int | None = None
    """The position of the column that the user named as the subject, unless there are groups."""
    baseline: HostArray | None = None
    """For a warm start, the constant that the earlier layers add to."""


@dataclass(frozen=True, kw_only=True)
class ShardDataset(Dataset):
    """One worker's share of some encoded rows. Their weights are in `rows`."""

    rows: ShardRows

    @property
    def total_count(self) -> int:
        return self.rows.total_count

    def objective(self, spec: ChainSpec, device: Device = HOST) -> Objective:
        return Objective(spec.build_loss(), self.targets, self.rows, self.offset)


@dataclass(frozen=True)
class ClientChannel:
    """The first worker's queues to the client. They go by name: a pickled one is never freed."""

    reports: str
    answers: str
    resumed: Snapshot | None


def train_shard(
    job: ShardJob,
    comm: Communicator,
    link: WorkerLink,
    share: tuple[ClientChannel | None, list[list[Partition]]],
) -> None:
    """`share` has this worker's parts of each table in `job.digests`."""
    channel, tables = share
    resumed = comm.gather(channel.resumed if channel else None)[0]
    if channel is None:
        _train(job, comm, tables, resumed, None)
        return
    with closing(Queue(channel.reports)) as reports, closing(Queue(channel.answers)) as answers:
        reporter = Reporter(reports, answers, comm, link)
        reporter.report(None)  # Everyone is here.
        _train(job, comm, tables, resumed, reporter)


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

    def ask(self, epoch: Epoch, features: Features) -> bool:
        state = epoch.network.state()
        self.report(StopQuery(epoch.number, epoch.losses, features, state, epoch.is_last))
        while not (answers := self._answers.get(batch=True)):
            sleep(0.005)
            self._link.check()
        return bool(answers[0])


def model_of(plan: Plan, done: Snapshot, stem: Stem, baseline: HostArray) -> Model:
    """The model whose one chain was trained on shards, before its finishers."""
    spec, (chain,) = plan.spec, plan.spec.chains
    networks = {chain.name: kept_network(chain, len(stem.features), None, done, stem.features)}
    member = Member(spec.chains, baseline, {chain.name: stem}, networks)
    return Model(spec, [member], np.ones(1, np.float32))


def _train(
    job: ShardJob,
    comm: Communicator,
    tables: list[list[Partition]],
    resumed: Snapshot | None,
    reporter: Reporter | None,
) -> None:
    _check_rows(job, comm, tables)
    plan, key, schema = job.plan, job.plan.key.child("folds"), job.plan.one_hot.schema
    parts, *others = (sorted(each, key=lambda part: part.first) for each in tables)
    require_room(plan.spec, sum(len(part.hashes) for part in parts), plan.one_hot.width)
    parts = [by_subject(part, schema, job.subject) for part in parts]
    sample, encode = RowSample.gather(comm, parts, key), partial(_encode, plan, comm)
    shares: Sequence[Any] = [0.0] * len(parts)
    seen, folds, has_subjects = sample.examples, EVAL_SET if others else NO_FOLDS, False
    if job.n_folds:
        searches = plan.spec.find_subjects
        arranged = Arrangement.of(seen, schema, plan.task, key.child("groups"), searches=searches)
        shares = hold_out(sample, arranged, parts, plan.task, job.n_folds, key)
        seen, folds = arranged.examples, _describe_folds(job, arranged)
        has_subjects = arranged.subjects is not None
    valid = others[0] if others else list(map(_weighted, parts, shares))
    baseline = plan.encode(seen).baseline(plan.spec) if job.baseline is None else job.baseline
    kept = [1 - share for share in shares]
    sets = {"train": encode(parts, kept)}
    sets["valid"] = encode(others[0]) if others else encode(parts, shares)
    trained = list(map(_weighted, parts, kept))
    stem = add_stem(plan, comm, trained, sets, baseline, has_subjects)
    if not (resumed and resumed.is_done):
        resumed = _train_chain(job, comm, sets, stem.features, resumed, reporter)
    sets.clear()  # Frees the rows before they are encoded again.
    model = model_of(plan, resumed, stem, baseline)
    unseen = plan.encode(RowSample.gather(comm, valid, key).examples)
    held = sample_held_out(model, unseen, plan.key)
    finish(model, plan.task, encode(parts), held, plan.key, plan.encode(seen))
    if reporter:
        seen, folds = sample.examples, TOO_FEW if job.n_folds and not held else folds
        notes = {"folds": folds, "giveaways": find_giveaways(seen, schema, plan.task)}
        if not plan.task.supports("unsupervised"):
            model.background = make_background(seen.matrix, seen.weights, schema, key)
        noted = model.notes.model_copy(update=notes)
        reporter.report(Outcome(stem, baseline, model.finishers, model.background, noted))


def _train_chain(
    job: ShardJob,
    comm: Communicator,
    sets: dict[str, Dataset],
    features: Features,
    resumed: Snapshot | None,
    reporter: Reporter | None,
) -> Snapshot:
    def ask(epoch: Epoch) -> bool:
        return bool(comm.gather(reporter and reporter.ask(epoch, features))[0])

    sets = {name: each for name, each in sets.items() if each.total_count}
    record = reporter.record if reporter else None
    monitor = Monitor([ask] if job.has_callbacks else [], resumed, record)
    network = Network(job.plan.spec.chains[0], len(features), features=features)
    with np.errstate(over="ignore", invalid="ignore"):  # The monitor reports divergence.
        train(network, sets, HOST, monitor, job.plan.key)
    return monitor.snapshot(is_done=True)


def _describe_folds(job: ShardJob, rows: Arrangement) -> str:
    said = describe_folds(rows, job.n_folds)
    if job.subject is not None:
        said = (
            f"You named {rows.schema.columns[job.subject].name!r} as the subject. {job.n_folds} "
            "folds kept each subject whole, so scores are those of new subjects."
        )
    return f"{said} One of the folds was held out."


def _weights(part: Partition, shares: HostArray | float) -> HostArray:
    weights = part.counted if part.examples.weights is None else part.examples.weights
    return np.asarray(shares * weights, np.float64)


def _weighted(part: Partition, shares: HostArray | float) -> Partition:
    return replace(part, examples=replace(part.examples, weights=_weights(part, shares)))


def _check_rows(job: ShardJob, comm: Communicator, tables: list[list[Partition]]) -> None:
    own = [sum(part.digest(job.plan.task) for part in parts) for parts in tables]
    if [sum(each) % 2**64 for each in zip(*comm.gather(own), strict=True)] != job.digests:
        raise ClusterError(
            "A lost partition came out with other rows, or in another order, when Dask computed it "
            "again, so the fit can't carry on. Seed any random steps, or save the table first, "
            "such as with to_parquet."
        )


def _encode(
    plan: Plan,
    comm: Communicator,
    parts: list[Partition],
    shares: Sequence[HostArray | float] | None = None,
) -> Dataset:
    """The rows with these shares of their weights. This worker may be left with none."""
    weights = list(map(_weights, parts, shares or repeat(1.0)))
    counts = {part.first: int(np.sum(own > 0)) for part, own in zip(parts, weights, strict=True)}
    count, done = sum(counts.values()), 0
    inputs = np.empty((count, plan.one_hot.width), np.float32)
    wanted, kept = np.empty((count, plan.task.width), np.float32), np.empty(count)
    for part, own in zip(parts, weights, strict=True):
        place, mask = slice(done, done := done + counts[part.first]), own > 0
        inputs[place] = plan.one_hot.encode(part.examples.matrix[mask])
        wanted[place] = plan.task.encode(part.examples.target)[mask]
        kept[place] = own[mask]
    has_weights = any(comm.gather(any(part.examples.weights is not None for part in parts)))
    rows = ShardRows.number(comm, counts, kept if has_weights else None)
    return ShardDataset(inputs, wanted, rows=rows)

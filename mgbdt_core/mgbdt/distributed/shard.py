"""What each worker runs: the one training loop, on its own rows."""

from contextlib import closing
from dataclasses import dataclass
from time import sleep

import numpy as np
from distributed import Queue

from mgbdt.data.tables import OneHot
from mgbdt.data.targets import TargetSchema
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.holdout import hold_out
from mgbdt.distributed.link import WorkerLink
from mgbdt.distributed.partitions import Partition
from mgbdt.distributed.reports import Progress, ReportCodec, StopQuery
from mgbdt.distributed.rows import ShardRows
from mgbdt.errors import ClusterError
from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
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

    def report(self, report: StopQuery | Progress | None) -> None:
        self._link.check()
        self._reports.put(self._codec.write(report))

    def record(self, snapshot: Snapshot) -> None:
        self.report(Progress(snapshot, self._comm.n_exchanges, self._link.n_bytes))

    def ask(self, epoch: Epoch) -> bool:
        self.report(StopQuery(epoch.number, epoch.losses, epoch.network.state()))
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
    samples = _make_samples(task, comm, tables)

    def ask(epoch: Epoch) -> bool:
        return bool(comm.gather(reporter and reporter.ask(epoch))[0])

    network = Network(task.spec.chains[0], task.one_hot.width)
    monitor = Monitor(
        [ask] if task.has_callbacks else [], resumed, reporter.record if reporter else None
    )
    with np.errstate(over="ignore", invalid="ignore"):  # The monitor reports divergence.
        train(network, samples, monitor, task.key)


def _check_rows(task: ShardTask, comm: Communicator, tables: list[list[Partition]]) -> None:
    own = [sum(part.digest(type(task.target_schema)) for part in parts) for parts in tables]
    if [sum(each) % 2**64 for each in zip(*comm.gather(own), strict=True)] != task.digests:
        raise ClusterError(
            "A lost partition came out with other rows, or in another order, when Dask computed it "
            "again, so the fit can't carry on. Seed any random steps, or save the table first, "
            "such as with to_parquet."
        )


def _make_samples(
    task: ShardTask, comm: Communicator, tables: list[list[Partition]]
) -> dict[str, Sample]:
    parts, *others = (sorted(each, key=lambda part: part.first) for each in tables)
    require_room(task.spec, sum(len(part.hashes) for part in parts), task.one_hot.width)

    def encode(parts: list[Partition]) -> list[HostArray]:
        return [task.target_schema.encode(part.examples.target) for part in parts]

    targets, masks = encode(parts), [part.counted for part in parts]
    sets = {"train": (parts, targets, masks)}
    if others:
        sets["valid"] = (others[0], encode(others[0]), [part.counted for part in others[0]])
    elif task.n_folds:
        kind, key = task.target_schema.task, task.key.child("folds")
        held = hold_out(comm, parts, targets, kind, task.n_folds, key)
        sets["train"] = (parts, targets, [a & ~b for a, b in zip(masks, held, strict=True)])
        sets["valid"] = (parts, targets, held)
    samples = {name: _make_sample(task, comm, *each) for name, each in sets.items()}
    return {name: each for name, each in samples.items() if each.objective.rows.total_count}


def _make_sample(
    task: ShardTask,
    comm: Communicator,
    parts: list[Partition],
    targets: list[HostArray],
    masks: list[HostArray],
) -> Sample:
    """The rows under the masks, of which this worker may have none."""
    counts = {part.first: int(mask.sum()) for part, mask in zip(parts, masks, strict=True)}
    count, done = sum(counts.values()), 0
    inputs = np.empty((count, task.one_hot.width), np.float32)
    wanted, weights = np.empty((count, task.target_schema.width), np.float32), np.ones(count)
    for part, encoded, mask in zip(parts, targets, masks, strict=True):
        place = slice(done, done := done + counts[part.first])
        inputs[place] = task.one_hot.encode(part.examples.matrix[mask])
        wanted[place] = encoded[mask]
        if part.examples.weights is not None:
            weights[place] = part.examples.weights[mask]
    has_weights = any(comm.gather(any(part.examples.weights is not None for part in parts)))
    rows = ShardRows.number(comm, counts, weights if has_weights else None)
    return Sample(inputs, Objective(task.spec.build_loss(), wanted, rows))

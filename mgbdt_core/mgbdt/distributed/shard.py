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
from mgbdt.distributed.partitions import Part
from mgbdt.distributed.reports import Progress, Question, Wire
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
    """The same for every worker."""

    spec: ModelSpec
    one_hot: OneHot
    target_schema: TargetSchema
    key: Key
    n_folds: int | None
    """Hold out one of this many folds of the training rows."""
    digests: list[int]
    """Of the training rows, and of the user's validation rows if there are any."""
    asks: bool
    """Whether the client wants a say after each epoch."""


@dataclass(frozen=True)
class Lead:
    """For the first worker only. Queues go by name, as a pickled one is never freed."""

    reports: str
    answers: str
    resumed: Snapshot | None


def train_shard(
    task: ShardTask,
    team: Communicator,
    link: WorkerLink,
    share: tuple[Lead | None, list[list[Part]]],
) -> None:
    """`share` has this worker's parts of each table in `task.digests`."""
    lead, tables = share
    resumed = team.gather(lead.resumed if lead else None)[0]
    if lead is None:
        _train(task, team, tables, resumed, None)
        return
    with closing(Queue(lead.reports)) as reports, closing(Queue(lead.answers)) as answers:
        reporter = Reporter(reports, answers, team, link)
        reporter.tell(None)  # Everyone is here.
        _train(task, team, tables, resumed, reporter)


class Reporter:
    """Keeps the client informed."""

    def __init__(
        self, reports: Queue, answers: Queue, team: Communicator, link: WorkerLink
    ) -> None:
        self._reports, self._answers, self._team, self._link = reports, answers, team, link
        self._wire = Wire()

    def tell(self, report: Question | Progress | None) -> None:
        self._link.check()
        self._reports.put(self._wire.write(report))

    def record(self, snapshot: Snapshot) -> None:
        self.tell(Progress(snapshot, self._team.n_exchanges, self._link.n_bytes))

    def ask(self, epoch: Epoch) -> bool:
        self.tell(Question(epoch.number, epoch.losses, epoch.network.state()))
        while not (answers := self._answers.get(batch=True)):
            sleep(0.005)
            self._link.check()
        return bool(answers[0])


def _train(
    task: ShardTask,
    team: Communicator,
    tables: list[list[Part]],
    resumed: Snapshot | None,
    reporter: Reporter | None,
) -> None:
    _check_rows(task, team, tables)
    samples = _make_samples(task, team, tables)

    def ask(epoch: Epoch) -> bool:
        return bool(team.gather(reporter and reporter.ask(epoch))[0])

    network = Network(task.spec.chains[0], task.one_hot.width)
    monitor = Monitor([ask] if task.asks else [], resumed, reporter.record if reporter else None)
    with np.errstate(over="ignore", invalid="ignore"):  # The monitor reports divergence.
        train(network, samples, monitor, task.key)


def _check_rows(task: ShardTask, team: Communicator, tables: list[list[Part]]) -> None:
    own = [sum(part.digest(type(task.target_schema)) for part in parts) for parts in tables]
    if [sum(each) % 2**64 for each in zip(*team.gather(own), strict=True)] != task.digests:
        raise ClusterError(
            "A lost partition came out with other rows, or in another order, when Dask computed it "
            "again, so the fit can't carry on. Seed any random steps, or save the table first, "
            "such as with to_parquet."
        )


def _make_samples(
    task: ShardTask, team: Communicator, tables: list[list[Part]]
) -> dict[str, Sample]:
    parts, *others = (sorted(each, key=lambda part: part.first) for each in tables)
    require_room(task.spec, sum(len(part.hashes) for part in parts), task.one_hot.width)

    def encode(parts: list[Part]) -> list[HostArray]:
        return [task.target_schema.encode(part.examples.target) for part in parts]

    targets, masks = encode(parts), [part.counted for part in parts]
    sets = {"train": (parts, targets, masks)}
    if others:
        sets["valid"] = (others[0], encode(others[0]), [part.counted for part in others[0]])
    elif task.n_folds:
        kind, key = task.target_schema.task, task.key.child("folds")
        held = hold_out(team, parts, targets, kind, task.n_folds, key)
        sets["train"] = (parts, targets, [a & ~b for a, b in zip(masks, held, strict=True)])
        sets["valid"] = (parts, targets, held)
    samples = {name: _make_sample(task, team, *each) for name, each in sets.items()}
    return {name: each for name, each in samples.items() if each.objective.rows.total_count}


def _make_sample(
    task: ShardTask,
    team: Communicator,
    parts: list[Part],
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
    has_weights = any(team.gather(any(part.examples.weights is not None for part in parts)))
    rows = ShardRows.number(team, counts, weights if has_weights else None)
    return Sample(inputs, Objective(task.spec.build_loss(), wanted, rows))

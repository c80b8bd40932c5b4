"""`Supervisor`: the client's side of training. It listens, and starts again after a loss."""

import logging
from contextlib import closing
from functools import partial
from time import sleep

from distributed import Queue

from mgbdt.distributed.link import WorkerLostError
from mgbdt.distributed.partitions import Table
from mgbdt.distributed.reports import Progress, Question, Wire
from mgbdt.distributed.shard import Lead, ShardTask, train_shard
from mgbdt.distributed.worker_group import WorkerGroup, share_out
from mgbdt.errors import ClusterError
from mgbdt.training import Callback, Epoch
from mgbdt.training.network import Network
from mgbdt.training.snapshot import Recorder, Snapshot

MAX_SETBACKS = 3
"""Losses of a worker in a row, with no epoch finished between them, that a fit survives."""
REJOIN_SECONDS = 10.0
"""How long to wait for a lost worker to be replaced, before the others take its rows."""

logger = logging.getLogger("mgbdt.distributed")


class Supervisor:
    def __init__(
        self,
        orders: ShardTask,
        tables: list[Table],
        n_jobs: int | None,
        callback: Callback,
        resumed: Snapshot | None,
        record: Recorder | None,
    ) -> None:
        self._orders, self._tables, self._cluster = orders, tables, tables[0].cluster
        self._n_jobs, self._callback, self._record = n_jobs, callback, record
        self._bookmark, self._setbacks = resumed, 0
        self._answered = (0, False)

    def train(self) -> Snapshot:
        while self._bookmark is None or not self._bookmark.is_done:
            self._cluster.settle([part for table in self._tables for part in table.futures])
            workers = self._cluster.workers()
            try:
                self._attempt(workers)
            except WorkerLostError as loss:
                self._setbacks += 1
                if self._setbacks > MAX_SETBACKS:
                    raise ClusterError(
                        f"Workers were lost {self._setbacks} times without finishing an epoch. "
                        f"{loss} If they ran out of memory, add workers or use narrower layers."
                    ) from loss
                epoch = self._bookmark.epoch if self._bookmark else 0
                logger.warning("%s The fit carries on from epoch %d.", loss, epoch)
                self._cluster.await_workers(len(workers), REJOIN_SECONDS)
        return self._bookmark

    def _attempt(self, workers: list[str]) -> None:
        if not workers:
            raise WorkerLostError("The last worker has gone.")
        cluster, shares = self._cluster, []
        for table in self._tables:
            shares.append(share_out(cluster, table.futures, table.counts, workers))
            workers = [worker for worker in workers if shares[0][worker]]
        with (
            closing(Queue(client=cluster.client)) as reports,
            closing(Queue(client=cluster.client)) as answers,
            WorkerGroup(cluster, workers) as gang,
        ):
            lead = Lead(reports.name, answers.name, self._bookmark)
            work = [
                [None if at else lead, [s[each] for s in shares]] for at, each in enumerate(workers)
            ]
            gang.start(partial(train_shard, self._orders), work, self._n_jobs)
            self._listen(gang, reports, answers)

    def _listen(self, gang: WorkerGroup, reports: Queue, answers: Queue) -> None:
        wire, has_started = Wire(), False
        while True:
            for report in map(wire.read, reports.get(batch=True)):
                has_started = True
                if isinstance(report, Question):
                    answers.put(self._answer(report))
                elif report is not None:
                    self._note(report)
                    if report.snapshot.is_done:
                        return
            gang.check(has_started)
            sleep(0.02 if self._orders.asks else 0.1)

    def _answer(self, question: Question) -> bool:
        """An epoch that is run again, because its snapshot was lost, gets the same answer."""
        if question.epoch > self._answered[0]:
            network = Network(self._orders.spec.chains[0], self._orders.one_hot.width)
            network.restore(question.state)
            epoch = Epoch(question.epoch, network.spec.epochs, question.losses, network)
            self._answered = (question.epoch, bool(self._callback(epoch)))
        return self._answered[1]

    def _note(self, progress: Progress) -> None:
        self._bookmark, self._setbacks = progress.snapshot, 0
        logger.debug(
            "By epoch %d, the first worker had sent %d bytes in %d exchanges.",
            *(progress.snapshot.epoch, progress.n_bytes, progress.n_exchanges),
        )
        if self._record is not None:
            self._record(progress.snapshot)

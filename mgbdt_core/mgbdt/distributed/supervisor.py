"""`Supervisor`: the client's side of training. It listens, and starts again after a loss."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from time import sleep

from distributed import Queue

from mgbdt.distributed.link import WorkerLostError
from mgbdt.distributed.partitions import Partitions
from mgbdt.distributed.reports import Outcome, Progress, ReportCodec, StopQuery
from mgbdt.distributed.shard import ClientChannel, ShardJob, train_shard
from mgbdt.distributed.worker_group import WorkerGroup, assign_partitions
from mgbdt.errors import ClusterError
from mgbdt.training import Callback, Epoch
from mgbdt.training.network import Network
from mgbdt.training.snapshot import Recorder, Snapshot

MAX_RETRIES = 3
"""Losses of a worker in a row, with no epoch finished between them, that a fit survives."""
REJOIN_SECONDS = 10.0
"""How long to wait for a lost worker to be replaced, before the others take its rows."""

logger = logging.getLogger("mgbdt.distributed")


class Supervisor:
    """Runs a job on the workers, answers for the callbacks, and keeps the latest snapshot."""

    def __init__(
        self,
        job: ShardJob,
        tables: list[Partitions],
        n_jobs: int | None,
        callback: Callback,
        resumed: Snapshot | None,
        record: Recorder | None,
    ) -> None:
        self._job, self._tables, self._cluster = job, tables, tables[0].cluster
        self._n_jobs, self._callback, self._record = n_jobs, callback, record
        self._snapshot, self._n_retries = resumed, 0
        self._answered = (0, False)

    def train(self) -> tuple[Snapshot, Outcome]:
        while True:
            self._cluster.wait([part for table in self._tables for part in table.futures])
            workers = self._cluster.workers()
            try:
                outcome = self._attempt(workers)
            except WorkerLostError as loss:
                self._n_retries += 1
                if self._n_retries > MAX_RETRIES:
                    raise ClusterError(
                        f"Workers were lost {self._n_retries} times without finishing an epoch. "
                        f"{loss} If they ran out of memory, add workers or use narrower layers."
                    ) from loss
                epoch = self._snapshot.epoch if self._snapshot else 0
                logger.warning("%s The fit carries on from epoch %d.", loss, epoch)
                self._cluster.await_workers(len(workers), REJOIN_SECONDS)
            else:
                assert self._snapshot is not None
                return self._snapshot, outcome

    def _attempt(self, workers: list[str]) -> Outcome:
        if not workers:
            raise WorkerLostError("The last worker has gone.")
        cluster, shares = self._cluster, []
        for table in self._tables:
            shares.append(assign_partitions(cluster, table.futures, table.counts, workers))
            workers = [worker for worker in workers if shares[0][worker]]
        with (
            closing(Queue(client=cluster.client)) as reports,
            closing(Queue(client=cluster.client)) as answers,
            WorkerGroup(cluster, workers) as group,
        ):
            channel = ClientChannel(reports.name, answers.name, self._snapshot)
            work = [
                [None if at else channel, [s[each] for s in shares]]
                for at, each in enumerate(workers)
            ]
            group.start(partial(train_shard, self._job), work, self._n_jobs)
            return self._listen(group, reports, answers)

    def _listen(self, group: WorkerGroup, reports: Queue, answers: Queue) -> Outcome:
        codec, has_started = ReportCodec(), False
        while True:
            for report in map(codec.read, reports.get(batch=True)):
                has_started = True
                if isinstance(report, StopQuery):
                    answers.put(self._answer(report))
                elif isinstance(report, Progress):
                    self._note(report)
                elif isinstance(report, Outcome):
                    return report
            group.check(has_started)
            sleep(0.02 if self._job.has_callbacks else 0.1)

    def _answer(self, query: StopQuery) -> bool:
        """An epoch that is run again, because its snapshot was lost, gets the same answer."""
        if query.epoch > self._answered[0]:
            chain, features = self._job.plan.spec.chains[0], query.features
            network = Network(chain, len(features), features=features)
            network.restore(query.state)
            epoch = Epoch(query.epoch, network.spec.epochs, query.losses, network)
            epoch = replace(epoch, step=query.epoch, is_last=query.is_last)
            self._answered = (query.epoch, bool(self._callback(epoch)))
        return self._answered[1]

    def _note(self, progress: Progress) -> None:
        self._snapshot, self._n_retries = progress.snapshot, 0
        logger.debug(
            "By epoch %d, the first worker had sent %d bytes in %d exchanges.",
            *(progress.snapshot.epoch, progress.n_bytes, progress.n_exchanges),
        )
        if self._record is not None:
            self._record(progress.snapshot)

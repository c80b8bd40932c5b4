"""`WorkerGroup`: one long task on each worker that holds rows, all running at once."""

from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic, sleep
from typing import Any, Self
from uuid import uuid4

from distributed import Future, KilledWorker, secede

from mgbdt.distributed import cluster as clusters
from mgbdt.distributed.cluster import Cluster, unfinished
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.link import Inbox, WorkerLink, WorkerLostError
from mgbdt.errors import ClusterError
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas

_PRIORITY = 1000
_POLL_SECONDS = 0.5


def assign_partitions(
    cluster: Cluster, futures: Sequence[Future], counts: Sequence[int], workers: Sequence[str]
) -> dict[str, list[Future]]:
    """Leave each partition where it is, unless that worker has its fair share of rows already."""
    holders = cluster.client.who_has(list(futures))
    shares: dict[str, list[Future]] = {worker: [] for worker in workers}
    loads, fair, moving = dict.fromkeys(workers, 0), sum(counts) / len(workers), []

    def give(candidates: Sequence[str], future: Future, count: int) -> None:
        worker = min(candidates, key=loads.__getitem__)
        shares[worker].append(future)
        loads[worker] += count

    for future, count in sorted(zip(futures, counts, strict=True), key=lambda pair: -pair[1]):
        here = [worker for worker in holders.get(future.key, ()) if worker in loads]
        if with_room := [worker for worker in here if loads[worker] + count / 2 <= fair]:
            give(with_room, future, count)
        else:
            moving.append((future, count))
    for future, count in moving:
        give(workers, future, count)
    return shares


class WorkerGroup:
    """A context. Leaving it cancels the tasks, and that ends them at their next message."""

    def __init__(self, cluster: Cluster, addresses: list[str]) -> None:
        self._cluster, self._addresses, self._token = cluster, addresses, uuid4().hex
        self._deadline = monotonic() + clusters.STALL_SECONDS
        self._next_poll = 0.0
        self._inboxes: list[Future] = []
        self._tasks: list[Future] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cluster.client.cancel([*self._tasks, *self._inboxes], force=True)

    def start(self, work: Callable[..., Any], shares: Sequence[Any], n_jobs: int | None) -> None:
        """Run `work(comm, link, share)` on each worker, with the futures in its share computed."""
        submit = partial(self._cluster.client.submit, pure=False, priority=_PRIORITY)
        places, n_threads = list(enumerate(self._addresses)), self._cluster.client.nthreads()
        self._tasks = [
            submit(Inbox, self._token, rank, workers=[at], actor=True) for rank, at in places
        ]
        while self.check(has_started=False):
            sleep(0.01)
        self._inboxes, self._tasks = self._tasks, []
        for (rank, at), share in zip(places, shares, strict=True):
            budget = max(1, n_threads[at] + 1 + n_jobs) if n_jobs and n_jobs < 0 else n_jobs
            run = partial(_run, work, self._token, rank, budget)
            self._tasks.append(submit(run, self._inboxes, share, workers=[at]))

    def check(self, has_started: bool = True) -> bool:
        """Whether any task is still running. Raises the error of one that has failed."""
        has_failed = any(task.status in ("error", "cancelled") for task in self._tasks)
        if any(inbox.status != "finished" for inbox in self._inboxes):
            raise WorkerLostError("A worker has gone.")
        if has_failed or monotonic() >= self._next_poll:
            self._cluster.require(self._addresses)
            self._next_poll = monotonic() + _POLL_SECONDS
        try:
            running = unfinished(self._tasks)
        except KilledWorker as error:
            raise WorkerLostError(str(error)) from error
        if not has_started and monotonic() > self._deadline:
            raise ClusterError(
                f"A worker didn't start its part of the fit in {clusters.STALL_SECONDS:g} seconds. "
                "It is busy with other tasks, or has paused for lack of memory."
            )
        return bool(running)


def _run(
    work: Callable[..., Any],
    token: str,
    rank: int,
    n_jobs: int | None,
    inboxes: list[Any],
    share: Any,
) -> Any:
    link = WorkerLink(token, rank, inboxes)
    secede()  # Or two fits, each holding one worker's only thread, would wait on each other.
    with thread_budget(n_jobs), serial_blas:
        return work(Communicator(rank, len(inboxes), link), link, share)

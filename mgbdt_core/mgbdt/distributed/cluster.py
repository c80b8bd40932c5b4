"""`Cluster`: run tasks through the user's client, and never wait on them for ever."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from time import monotonic, sleep
from typing import Any, TypeVar

from distributed import Client, Future, get_client, get_worker, worker_client

from mgbdt.distributed.link import WorkerLostError
from mgbdt.errors import ClusterError

Value = TypeVar("Value")

STALL_SECONDS = 600.0
"""How long a cluster may have no worker, or one that doesn't start its task."""
_POLL_SECONDS = 0.25
_FAN_IN = 8


@contextmanager
def connect() -> Iterator["Cluster"]:
    """The current client's cluster. A task gives up its thread meanwhile: the fit needs it."""
    with ExitStack() as stack:
        try:
            client = stack.enter_context(worker_client()) if _is_in_task() else get_client()
        except ValueError:
            raise ClusterError(
                "Fitting on a Dask collection needs a running distributed.Client. Start one, or "
                "call .compute() on the data to fit in this process."
            ) from None
        yield Cluster(client)


def _is_in_task() -> bool:
    try:
        return get_worker() is not None
    except ValueError:
        return False


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client

    def workers(self) -> list[str]:
        return sorted(self.client.nthreads())

    def map(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Future]:
        return list(self.client.map(function, *map(list, arguments), pure=False))

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self.wait(futures)
        return list(self.client.gather(list(futures)))

    def fold(self, join: Callable[[Value, Value], Value], futures: list[Future]) -> Value:
        """Join results on the workers, in order, so that only one comes to the client."""
        while len(futures) > 1:
            groups = [futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN)]
            futures = self.map(partial(reduce, join), groups)
        joined: Value = self.gather(futures)[0]
        return joined

    def wait(self, futures: Sequence[Future]) -> None:
        """Wait until all are computed. Dask itself computes again what a dead worker held."""
        # When `distributed.wait` times out, a reference cycle keeps its futures, and so their rows.
        began = had_workers = monotonic()
        while unfinished(futures):
            pause = min((monotonic() - began) / 20 + 0.002, _POLL_SECONDS)
            if pause < _POLL_SECONDS or self.workers():
                had_workers = monotonic()
            elif monotonic() - had_workers > STALL_SECONDS:
                raise ClusterError(f"The cluster has had no worker for {STALL_SECONDS:g} seconds.")
            sleep(pause)

    def require(self, addresses: Collection[str]) -> None:
        if gone := set(addresses) - set(self.workers()):
            raise WorkerLostError(f"The worker at {min(gone)} has gone.")

    def await_workers(self, count: int, seconds: float) -> None:
        """Wait for that many, but no longer than `seconds`."""
        deadline = monotonic() + seconds
        while len(self.workers()) < count and monotonic() < deadline:
            sleep(_POLL_SECONDS)


def unfinished(futures: Sequence[Future]) -> list[Future]:
    """Raises the error of any task that failed."""
    for future in futures:
        if future.status == "cancelled":
            raise ClusterError(
                "Some rows are gone, and Dask can't compute them again. They were cancelled, or "
                "scattered to a worker that has died. Load them with Dask, such as by read_parquet."
            )
        if future.status == "error":
            future.result()
    return [future for future in futures if future.status != "finished"]

"""Check the trait `"shards"`, with threads in place of a cluster's workers."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import product
from queue import SimpleQueue
from typing import Any

from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.rows import ShardRows
from mgbdt.runtime import Rows
from mgbdt.testing.harness import ConformanceError, require_close
from mgbdt.types import HostArray

Learn = Callable[[Rows, slice], HostArray]
"""Learns from a slice of the rows, and gives its outputs for all of them."""

_ENDED = object()


class _OutOfStepError(ConformanceError):
    """A shard waited for one that had ended."""


class _ThreadLink:
    def __init__(self, rank: int, queues: dict[tuple[int, ...], SimpleQueue[Any]]) -> None:
        self._rank, self._queues = rank, queues

    def send(self, rank: int, value: Any) -> None:
        self._queues[self._rank, rank].put(value if value is _ENDED else deepcopy(value))

    def receive(self, rank: int) -> Any:
        if (value := self._queues[rank, self._rank].get()) is _ENDED:
            raise _OutOfStepError("All shards must make the same calls to Rows, in one order.")
        return value


def check_shards(learn: Learn, n_rows: int) -> None:
    """Three shards, of which one is small and one is empty, each learn what one process does."""
    parts = slice(0, n_rows // 5), slice(n_rows // 5, n_rows), slice(n_rows, n_rows)
    ranks = range(len(parts))
    queues = {pair: SimpleQueue[Any]() for pair in product(ranks, repeat=2)}

    def run(rank: int) -> HostArray:
        link, part = _ThreadLink(rank, queues), parts[rank]
        try:
            rows = ShardRows.number(
                Communicator(rank, len(parts), link), {rank: part.stop - part.start}
            )
            return learn(rows, part)
        finally:
            for other in ranks:
                link.send(other, _ENDED)

    expected = learn(Rows(n_rows), slice(None))
    with ThreadPoolExecutor(len(parts)) as pool:
        futures = [pool.submit(run, rank) for rank in ranks]
    errors = [error for future in futures if (error := future.exception())]
    for error in sorted(errors, key=lambda error: isinstance(error, _OutOfStepError)):
        raise ConformanceError(f"It must run on shards, even an empty one. {error}") from error
    for future in futures:
        promise = "On shards, it must learn what one process does: combine rows only through Rows."
        require_close(future.result(), expected, promise, 1e-3)

"""One thread budget, shared by members, kernels and BLAS."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024
MIN_WORK_PER_THREAD = 200_000
"""Simple operations that pay for waking a thread."""
INTERRUPT_SECONDS = 0.5
"""How long Ctrl-C waits for other threads. One in a long call is left to end at its next check."""

_budget: ContextVar[int] = ContextVar("threads", default=1)


def available_threads() -> int:
    """How many threads the running code may use."""
    return _budget.get()


def count_threads(n_jobs: int | None) -> int:
    """Turn scikit-learn's `n_jobs` into a count, within CPU quotas and joblib's worker limits."""
    if n_jobs is None or n_jobs > 0:
        return min(n_jobs or 1, MAX_THREADS)
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib sets this in its workers.
    cores = min(_cores(), int(limit)) if limit.isdigit() else _cores()
    return max(1, cores + 1 + n_jobs)


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Let the code inside use `n_jobs` threads through `parallel_map`."""
    token = _budget.set(count_threads(n_jobs))
    try:
        yield
    finally:
        _budget.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each item. Each call gets its share of the budget for nested work."""
    tasks = list(items)
    n_workers = min(available_threads(), len(tasks))
    if n_workers <= 1:
        return [function(task) for task in tasks]

    share = available_threads() // n_workers
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))
    stop = threading.Event()
    stops = (*_stops.get(), stop)

    def work() -> None:
        _budget.set(share)
        _stops.set(stops)
        try:
            for index in waiting:
                check_cancelled()
                results[index] = function(tasks[index])
        except BaseException:
            stop.set()
            raise

    others = [_pool().submit(copy_context().run, work) for _ in range(n_workers - 1)]
    patience = None
    try:
        copy_context().run(work)
        wait(others)
    except KeyboardInterrupt:
        patience = INTERRUPT_SECONDS
        raise
    except _CancelledError:
        pass  # The cause is raised below.
    finally:
        stop.set()
        wait(others, patience)
    for failure in (other.exception() for other in others):
        if failure is not None and not isinstance(failure, _CancelledError):
            raise failure
    check_cancelled()
    return results


def check_cancelled() -> None:
    """Abandon a long task once a sibling has failed, or Ctrl-C has reached the main thread."""
    if any(stop.is_set() for stop in _stops.get()):
        raise _CancelledError


def row_ranges(n_rows: int, work_per_row: float) -> list[tuple[int, int]]:
    """Split rows evenly among as many threads as the work is worth."""
    worth = int(n_rows * work_per_row) // MIN_WORK_PER_THREAD
    parts = max(1, min(available_threads(), worth, n_rows))
    return list(pairwise(n_rows * part // parts for part in range(parts + 1)))


class _SerialBlas:
    """Holds BLAS to one thread while anyone is inside, as its rounding depends on the count."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limiter = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limiter.restore_original_limits()


class _CancelledError(BaseException):
    pass


_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())
serial_blas = _SerialBlas()


@cache
def _cores() -> int:
    import joblib  # Slow to import.

    return int(joblib.cpu_count())


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="mgbdt")


if hasattr(os, "register_at_fork"):
    # A forked child inherits neither the pool's threads nor whoever held the lock.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.reset)

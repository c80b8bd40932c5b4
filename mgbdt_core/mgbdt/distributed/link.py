"""Messages between the tasks of one fit, over the connections that Dask's workers already have."""

import asyncio
import pickle
import threading
from collections import Counter
from typing import Any

import numpy as np
from distributed import Status, get_worker
from distributed.protocol import to_serialize

_GLANCE_SECONDS = 0.1
_CLOSED = (Status.closing, Status.closed, Status.failed)


class WorkerLostError(Exception):
    """This attempt at a fit can't go on, but another may."""


class _Inbox:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.messages: dict[tuple[int, int], Any] = {}
        self.is_claimed = False


_INBOXES: dict[tuple[str, int], _Inbox] = {}


def open_inbox(token: str, rank: int) -> None:
    """Runs on every worker of an attempt, before any of them sends."""
    get_worker().handlers["mgbdt_deliver"] = _deliver
    _INBOXES[token, rank] = _Inbox()


def _deliver(token: str, rank: int, sender: int, number: int, payload: Any) -> None:
    if (inbox := _INBOXES.get((token, rank))) is not None:
        with inbox.changed:
            inbox.messages[sender, number] = payload
            inbox.changed.notify()


class WorkerLink:
    """Made by the task that uses it. Every wait ends once that task is cancelled."""

    def __init__(self, token: str, rank: int, addresses: list[str]) -> None:
        inbox = _INBOXES.get((token, rank))
        if inbox is None or inbox.is_claimed:
            # Dask has run the task again, on a new worker at the old address.
            raise WorkerLostError(f"The worker at {addresses[rank]} was restarted.")
        self._inbox, inbox.is_claimed = inbox, True
        self._token, self._rank, self._addresses = token, rank, addresses
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]
        self._sent, self._received = Counter[int](), Counter[int]()
        self._failure: str | None = None
        self.n_bytes = 0
        """Sent so far."""

    def send(self, rank: int, value: Any) -> None:
        # Copied now, as the caller may change it. Dask moves an array without copying it again.
        payload = value.copy() if isinstance(value, np.ndarray) else pickle.dumps(value)
        self._sent[rank] += 1
        self.n_bytes += len(payload) if isinstance(payload, bytes) else payload.nbytes
        posting = self._post(rank, self._sent[rank], payload)
        asyncio.run_coroutine_threadsafe(posting, self._worker.loop.asyncio_loop)

    def receive(self, rank: int) -> Any:
        self._received[rank] += 1
        inbox, place = self._inbox, (rank, self._received[rank])
        with inbox.changed:
            while not inbox.changed.wait_for(lambda: place in inbox.messages, _GLANCE_SECONDS):
                self.check()
            payload = inbox.messages.pop(place)
        self.check()
        return payload if isinstance(payload, np.ndarray) else pickle.loads(payload)

    def check(self) -> None:
        """Raise if the attempt is over: the client has ended it or has gone, or a send failed."""
        if self._task.state not in ("executing", "long-running") or self._worker.status in _CLOSED:
            raise WorkerLostError("The task was cancelled.")
        if self._failure is not None:
            raise WorkerLostError(self._failure)

    def close(self) -> None:
        del _INBOXES[self._token, self._rank]

    async def _post(self, rank: int, number: int, payload: Any) -> None:
        address = self._addresses[rank]
        try:
            await self._worker.rpc(address).mgbdt_deliver(
                token=self._token,
                rank=rank,
                sender=self._rank,
                number=number,
                payload=to_serialize(payload),
            )
        except Exception as error:  # Whatever the cause, the receiver would wait for ever.
            self._failure = f"The worker at {address} can't be reached: {error!r}"

"""Messages between the tasks of one fit. Each task has an inbox, which is a Dask actor."""

import pickle
import threading
import weakref
from collections import Counter
from time import monotonic
from typing import Any

import numpy as np

_POLL_SECONDS = 0.1
DELIVERY_SECONDS = 600.0
"""How long a message may take, before its receiver counts as lost."""


class WorkerLostError(Exception):
    """This attempt at a fit can't go on, but another may."""


class Inbox:
    """The messages for one task. Dask drops it when the client cancels the attempt, or dies."""

    def __init__(self, token: str, rank: int) -> None:
        self.changed = threading.Condition()
        self.messages: dict[tuple[int, int], Any] = {}
        _UNCLAIMED[token, rank] = self

    async def deliver(self, sender: int, number: int, payload: Any) -> None:
        with self.changed:
            self.messages[sender, number] = payload
            self.changed.notify()


_UNCLAIMED = weakref.WeakValueDictionary[tuple[str, int], Inbox]()


class WorkerLink:
    """One task's end of the messages. Every wait ends once its inbox is dropped."""

    def __init__(self, token: str, rank: int, inboxes: list[Any]) -> None:
        inbox = _UNCLAIMED.pop((token, rank), None)
        if inbox is None:  # Dask has run the task again, on a new worker at the old address.
            raise WorkerLostError("A worker was restarted.")
        self._inbox, self._changed = weakref.ref(inbox), inbox.changed
        self._messages, self._rank, self._inboxes = inbox.messages, rank, inboxes
        self._sent, self._received = Counter[int](), Counter[int]()
        self._under_way: list[tuple[float, Any]] = []
        self.n_bytes = 0
        """Sent so far."""

    def send(self, rank: int, value: Any) -> None:
        # Copied now, as the caller may change it. Dask moves an array without copying it again.
        payload = value.copy() if isinstance(value, np.ndarray) else pickle.dumps(value)
        self._sent[rank] += 1
        self.n_bytes += len(payload) if isinstance(payload, bytes) else payload.nbytes
        try:
            delivery = self._inboxes[rank].deliver(self._rank, self._sent[rank], payload)
        except RuntimeError as error:
            raise WorkerLostError(str(error)) from error
        self._under_way.append((monotonic() + DELIVERY_SECONDS, delivery))

    def receive(self, rank: int) -> Any:
        self._received[rank] += 1
        place = (rank, self._received[rank])
        while True:
            self.check()
            with self._changed:
                if self._changed.wait_for(lambda: place in self._messages, _POLL_SECONDS):
                    payload = self._messages.pop(place)
                    return payload if isinstance(payload, np.ndarray) else pickle.loads(payload)

    def check(self) -> None:
        """Raise if the attempt is over: the client has ended it or has gone, or a send is stuck."""
        if self._inbox() is None:
            raise WorkerLostError("The task was cancelled.")
        self._under_way = [each for each in self._under_way if not each[1].done()]
        if self._under_way and monotonic() > self._under_way[0][0]:
            raise WorkerLostError("A worker can't reach another.")

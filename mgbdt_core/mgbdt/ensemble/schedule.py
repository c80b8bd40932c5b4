"""Share a time limit among the chains of a fit, and keep callbacks to one thread at a time."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from time import monotonic

from mgbdt.training import Callback, Epoch


class Schedule:
    def __init__(
        self, callbacks: Sequence[Callback], seconds: float | None, n_chains: int, n_threads: int
    ) -> None:
        self._callbacks, self._waiting, self._n_threads = callbacks, n_chains, n_threads
        self._n_chains = n_chains
        self._deadline = None if seconds is None else monotonic() + seconds
        self._lock = threading.Lock()
        self._steps = count(1)

    def begin(self, part: str) -> Callback:
        """The callback for a chain that starts now. It gets an even share of the time left."""
        with self._lock:
            share = min(1, self._n_threads / max(self._waiting, 1))
            self._waiting -= 1
        began = monotonic()
        allowed = None if self._deadline is None else share * (self._deadline - began)
        counter = count(1)  # A resumed chain's earlier epochs took none of this time.

        def after(epoch: Epoch) -> bool:
            epoch, n_run = replace(epoch, part=part, n_parts=self._n_chains), next(counter)
            with self._lock:
                epoch = replace(epoch, step=next(self._steps))
                answers = [callback(epoch) for callback in self._callbacks]
            next_ends = (monotonic() - began) * (n_run + 1) / n_run
            is_late = allowed is not None and next_ends > allowed
            return any(answers) or is_late

        return after

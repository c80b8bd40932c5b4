"""Watches a fit: history, divergence, callbacks and early stopping."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mgbdt.errors import DivergenceError
from mgbdt.runtime.threads import check_cancelled
from mgbdt.training.network import Network
from mgbdt.types import State

RUNAWAY = 1e3
"""A training loss this many times the untrained model's has diverged."""
NEGLIGIBLE_LOSS = 0.01
"""Gains are measured against at least this, or a loss that only shrinks toward 0 never stops."""


@dataclass(frozen=True)
class Epoch:
    """What a callback is told after each epoch."""

    number: int
    """From 1."""
    limit: int
    losses: dict[str, float]
    """Under "train" and, if there are such rows, "valid"."""
    network: Network
    part: str = ""
    """The branch's name and the member's number, such as "trees 0"."""
    n_parts: int = 1


Callback: TypeAlias = Callable[[Epoch], bool | None]
"""Returns True to end the chain that it was told about."""


class Monitor:
    def __init__(self, callbacks: Sequence[Callback] = ()) -> None:
        self.callbacks = callbacks
        self.history: dict[str, list[float]] = {}
        self.best_epoch = 0
        self._best: State | None = None
        self._best_loss, self._to_beat, self._last_gain = math.inf, math.inf, 0

    def start(self, network: Network, losses: dict[str, float]) -> None:
        self._network = network
        self._ceiling = RUNAWAY * max(abs(losses["train"]), 1)
        self.history = {name: [] for name in losses}

    def should_stop(self, epoch: int, losses: dict[str, float]) -> bool:
        check_cancelled()
        if not losses["train"] < self._ceiling:
            raise DivergenceError(
                f"Training diverged at epoch {epoch}: the loss is {losses['train']:.3g}. "
                "Lower learning_rate or head_rate."
            )
        for name, loss in losses.items():
            self.history[name].append(loss)
        spec = self._network.spec
        out_of_patience = self._track_best(epoch, losses.get("valid"), spec.patience)
        report = Epoch(epoch, spec.epochs, losses, self._network)
        answers = [callback(report) for callback in self.callbacks]
        return out_of_patience or any(answers)

    def kept_state(self) -> State:
        """The state at the best epoch if stopping early, and else at the last."""
        return self._best or self._network.state()

    def _track_best(self, epoch: int, loss: float | None, patience: int | None) -> bool:
        if patience is None or loss is None:
            self.best_epoch = epoch
            return False
        if loss < self._best_loss:
            if self._to_beat - loss > self._network.spec.min_gain * max(abs(loss), NEGLIGIBLE_LOSS):
                self._last_gain, self._to_beat = epoch, loss
            self.best_epoch, self._best_loss, self._best = epoch, loss, self._network.state()
        return epoch - self._last_gain >= patience

"""Watches a fit: history, divergence, callbacks and early stopping."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mgbdt.errors import DivergenceError
from mgbdt.interfaces import Objective
from mgbdt.runtime.device import to_host
from mgbdt.runtime.threads import check_cancelled
from mgbdt.training.network import Network
from mgbdt.training.snapshot import Recorder, Snapshot
from mgbdt.types import Array, State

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
    """Under "train" and, if there are such rows, "valid" and the name of any `eval_metric`."""
    network: Network
    part: str = ""
    """The branch's name and the member's number, such as "trees 0"."""
    n_parts: int = 1
    step: int = 0
    """From 1, over all the chains and members of a fit, so that no two reports share one."""
    is_last: bool = False
    """The chain has reached its limit, or run out of patience."""


Callback: TypeAlias = Callable[[Epoch], bool | None]
"""Returns True to end the chain that it was told about."""


@dataclass(frozen=True)
class Metric:
    """A measure of the validation rows, which early stopping watches in place of their loss."""

    name: str
    function: Callable[..., float]
    """Takes encoded predictions, targets and weights, and `exposure=` if the rows have one. It
    gives NaN where it is undefined."""
    higher_is_better: bool

    def measure(self, objective: Objective, scores: Array) -> float:
        rows, scores = objective.on_host(), to_host(scores)
        scores = scores if rows.offset is None else scores + rows.offset
        predictions = rows.loss.link(scores, rows.targets.shape[1])
        return self.function(predictions, rows.targets, rows.rows.weights)


class Monitor:
    def __init__(
        self,
        callbacks: Sequence[Callback] = (),
        resumed: Snapshot | None = None,
        record: Recorder | None = None,
        metric: Metric | None = None,
    ) -> None:
        self.callbacks, self.resumed, self._record = callbacks, resumed, record
        self.metric, self._watched, self._sign = metric, "valid", 1
        self.history: dict[str, list[float]] = {}
        self.best_epoch = 0
        self._best: State | None = None
        self._best_loss, self._to_beat, self._last_gain = math.inf, math.inf, 0

    @property
    def epoch(self) -> int:
        """How many epochs are done."""
        return len(self.history["train"])

    def start(self, network: Network, losses: dict[str, float], wild: float = 0.0) -> None:
        """`wild` is the part of the validation loss that no model can remove."""
        self._network, self._wild = network, wild
        self._ceiling = RUNAWAY * max(abs(losses["train"]), 1)
        self.history = {name: [] for name in losses}
        if self.metric and math.isfinite(losses.get(self.metric.name, math.nan)):
            self._watched, self._sign = self.metric.name, -1 if self.metric.higher_is_better else 1
            self._wild = 0.0
        if self.resumed is not None:
            valid = losses.get(self._watched)
            self._resume(self.resumed, valid and self._sign * valid)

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
        out_of_patience = False
        if spec.patience is None or "valid" not in losses:
            self.best_epoch = epoch
        else:
            if self._improves(epoch, self._sign * losses[self._watched]):
                self.best_epoch, self._best = epoch, self._network.state()
            out_of_patience = epoch - self._last_gain >= spec.patience
        is_last = out_of_patience or epoch >= spec.epochs
        report = Epoch(epoch, spec.epochs, losses, self._network, step=epoch, is_last=is_last)
        answers = [callback(report) for callback in self.callbacks]
        stops = is_last or any(answers)
        if self._record is not None:
            self._record(self.snapshot(is_done=stops))
        return stops

    def kept_state(self) -> State:
        """The state at the best epoch if stopping early, and else at the last."""
        return self._best or self._network.state()

    def snapshot(self, is_done: bool) -> Snapshot:
        history = {name: list(losses) for name, losses in self.history.items()}
        if is_done or self.best_epoch == self.epoch:
            state, best = self.kept_state(), None
        else:
            state, best = self._network.state(), self._best
        return Snapshot(state, history, self.best_epoch, best, self._ceiling, is_done)

    def _improves(self, epoch: int, loss: float) -> bool:
        if not loss < self._best_loss:
            return False
        size = max(abs(loss - self._wild), NEGLIGIBLE_LOSS)
        if self._to_beat - loss > self._network.spec.min_gain * size:
            self._last_gain, self._to_beat = epoch, loss
        self._best_loss = loss
        return True

    def _resume(self, mark: Snapshot, valid_loss: float | None) -> None:
        for name, losses in self.history.items():
            losses += mark.history.get(name, [math.nan] * mark.epoch)
        self.best_epoch, self._ceiling = mark.best_epoch, mark.ceiling or self._ceiling
        if self._network.spec.patience is None or valid_loss is None:
            return
        for epoch, loss in enumerate(self.history[self._watched], 1):
            self._improves(epoch, self._sign * loss)
        self._best = mark.best or mark.state
        if mark.best is None and valid_loss != self._best_loss:  # These are other validation rows.
            self._best_loss, self._to_beat, self._last_gain = valid_loss, valid_loss, mark.epoch

"""`Snapshot`: how far one chain has come, which is all that it needs to carry on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from mgbdt.training.network import Network
from mgbdt.types import State


@dataclass(frozen=True)
class Snapshot:
    state: State
    """The network's after `epoch`; or, once it is done, the one that it keeps."""
    history: dict[str, list[float]]
    best_epoch: int
    best: State | None = None
    """The state at the best epoch, if that is not `state`."""
    ceiling: float | None = None
    """The training loss that counts as divergence."""
    is_done: bool = False

    @property
    def epoch(self) -> int:
        return len(self.history["train"])

    @classmethod
    def at_best(cls, network: Network, limit: int) -> "Snapshot":
        """Where a trained chain stood at the epoch that it kept, to go on up to `limit`."""
        epoch = network.best_epoch
        history = {name: losses[:epoch] for name, losses in network.history.items()}
        return cls(network.state(), history, epoch, is_done=epoch >= limit)


Recorder: TypeAlias = Callable[[Snapshot], None]
"""Is given a chain's snapshot after each epoch."""

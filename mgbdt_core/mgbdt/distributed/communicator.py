"""`Communicator`: sums and lists over all shards of a fit, from messages between pairs."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from mgbdt.types import HostArray

Value = TypeVar("Value")

HALVING_BYTES = 2**17
"""A larger array is summed in halves, which takes more messages and fewer bytes."""


class Messenger(Protocol):
    """Messages from one shard to another arrive in order, and as copies."""

    def send(self, rank: int, value: Any) -> None:
        """Doesn't wait for the message to arrive."""

    def receive(self, rank: int) -> Any: ...


class Communicator:
    """Every shard must make the same calls in the same order, and gets the same bits back.

    Partners swap what they have, at distances 1, 2, 4 and so on. Before that, the first few shards
    pair off, so that a power of two of them takes part.
    """

    def __init__(self, rank: int, size: int, link: Messenger) -> None:
        self.rank, self.size, self._link = rank, size, link
        self.n_exchanges = 0
        n_paired = 2 * (size - 2 ** (size.bit_length() - 1))
        self._is_paired = rank < n_paired
        self._active = [*range(0, n_paired, 2), *range(n_paired, size)]

    def reduce(self, array: Any, operation: np.ufunc = np.add) -> HostArray:
        flat: HostArray = self._exchange(np.ravel(array), operation)
        return np.require(flat, requirements=["ALIGNED", "WRITEABLE"]).reshape(np.shape(array))

    def gather(self, value: Value) -> list[Value]:
        """Every shard's value, by rank."""
        return list(self._exchange([value], lambda lower, upper: lower + upper))

    def _exchange(self, value: Any, join: Callable[[Any, Any], Any]) -> Any:
        self.n_exchanges += 1
        if not self._is_paired:
            return self._spread(value, join, 1)
        if self.rank % 2:
            self._link.send(self.rank - 1, value)
            value = self._link.receive(self.rank - 1)
        else:
            value = self._spread(join(value, self._link.receive(self.rank + 1)), join, 1)
            self._link.send(self.rank + 1, value)
        return value

    def _spread(self, value: Any, join: Callable[[Any, Any], Any], distance: int) -> Any:
        if distance == len(self._active):
            return value
        place = self._active.index(self.rank)
        partner, is_upper = self._active[place ^ distance], bool(place & distance)

        def swap(sent: Any, kept: Any) -> tuple[Any, Any]:
            """The lower shard's comes first, on both of them."""
            self._link.send(partner, sent)
            received = self._link.receive(partner)
            return (received, kept) if is_upper else (kept, received)

        if getattr(value, "nbytes", 0) < HALVING_BYTES or 2 * distance == len(self._active):
            return self._spread(join(*swap(value, value)), join, 2 * distance)
        halves = np.array_split(value, 2)
        half = self._spread(join(*swap(halves[not is_upper], halves[is_upper])), join, 2 * distance)
        return np.concatenate(swap(half, half))

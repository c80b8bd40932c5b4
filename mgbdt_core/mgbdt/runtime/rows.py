"""The seam through which every sum over rows goes."""

from dataclasses import dataclass
from typing import Any

from mgbdt.runtime.device import HOST, Device
from mgbdt.runtime.random import Key
from mgbdt.types import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that this process holds, out of all that a fit uses.

    Code that combines rows only through these methods runs unchanged on a GPU or on a shard.
    """

    count: int
    weights: Array | None = None
    """Sample weights, float32, with mean 1 over all rows."""
    device: Device = HOST

    @property
    def xp(self) -> Any:
        return self.device.xp

    @property
    def first(self) -> int:
        """The number of the first row held here."""
        return 0

    @property
    def total_count(self) -> int:
        return self.count

    def combine(self, partial: Array) -> Array:
        """Add up an array that each shard computed from its own rows."""
        return partial

    def largest(self, partial: Array) -> Array:
        """The element-wise maximum of an array that each shard computed from its own rows."""
        return partial

    def weigh(self, values: Array) -> Array:
        """Multiply each row by its weight."""
        if self.weights is None:
            return values
        return values * (self.weights if values.ndim == 1 else self.weights[:, None])

    def mean(self, values: Array) -> Array:
        """The weighted mean over rows, in float64."""
        total = self.xp.sum(self.weigh(values), axis=0, dtype=self.xp.float64)
        return self.combine(total) / self.total_count

    def spread(self, values: Array) -> Array:
        """The weighted standard deviation over rows, in float64."""
        centred = values - self.mean(values).astype(values.dtype)
        return self.xp.sqrt(self.mean(centred * centred))

    def mean_outer(self, left: Array, right: Array) -> Array:
        """The weighted mean over rows of the outer product of `left` and `right`."""
        return self.combine(left.T @ self.weigh(right)) / self.total_count

    def normal(self, key: Key, width: int) -> Array:
        """Standard Gaussian noise, `width` numbers for each row."""
        return self.device.normal(key, self.first, (self.count, width))

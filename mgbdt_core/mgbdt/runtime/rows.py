"""`Rows`: every sum over rows goes through it, so that a GPU or a cluster can supply its own."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mgbdt.runtime.device import HOST, Device
from mgbdt.runtime.random import Key, uniforms
from mgbdt.types import Array, HostArray

Runs = tuple[tuple[int, int], ...]
"""Runs of consecutive row numbers: the first of each, and how many it has."""


def run_uniforms(key: int, runs: Runs) -> HostArray:
    """A number in [0, 1) for each row."""
    return np.concatenate([uniforms(key, first, count) for first, count in runs])


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that this process holds, out of all that a fit uses.

    Code that combines rows only through these methods runs unchanged on a GPU or on a shard.
    """

    count: int
    weights: Array | None = None
    """Sample weights, float32, with mean 1 over all rows."""
    device: Device = HOST

    is_shard: ClassVar[bool] = False
    """Other processes may hold the other rows. All must then make the same calls in the same order,
    even one that holds no row."""

    @property
    def xp(self) -> Any:
        return self.device.xp

    @property
    def runs(self) -> Runs:
        """The numbers of the rows held here."""
        return ((0, self.count),)

    @property
    def total_count(self) -> int:
        return self.count

    def combine(self, partial: Array) -> Array:
        """Add up an array that each shard computed from its own rows."""
        return partial

    def largest(self, partial: Array) -> Array:
        """The element-wise maximum of an array that each shard computed from its own rows."""
        return partial

    def collect(self, partial: Any) -> list[Any]:
        """What each shard made of its own rows, in an order that all of them share."""
        return [partial]

    def maximum(self, values: Array, axis: int | None = None) -> Array:
        """The largest of all values, or with `axis=0`, of each column's."""
        return self.xp.max(values, axis=axis)

    def largest_size(self, values: Array) -> Array:
        """The largest absolute value of all, or NaN if there is one."""
        return self.xp.maximum(self.xp.max(values), -self.xp.min(values))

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
        parts = [self.device.normal(key, first, (count, width)) for first, count in self.runs]
        return parts[0] if len(parts) == 1 else self.xp.concatenate(parts)

"""`ShardRows`: sums over rows, when other workers hold some of them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mgbdt.distributed.communicator import Communicator
from mgbdt.runtime import Rows
from mgbdt.runtime.rows import Runs
from mgbdt.types import HostArray

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardRows(Rows):
    comm: Communicator
    held: Runs
    n_all: int

    is_shard: ClassVar[bool] = True

    @classmethod
    def number(
        cls, comm: Communicator, counts: dict[int, int], weights: HostArray | None = None
    ) -> "ShardRows":
        """Number the rows in the table's order, wherever they are.

        `counts` has the rows of each partition here, by its place in the table. `weights` may have
        any scale.
        """
        everyone = sorted(item for each in comm.gather(counts) for item in each.items())
        held, n_all = list[tuple[int, int]](), 0
        for place, count in everyone:
            if place in counts:
                follows = held and sum(held[-1]) == n_all
                first = held.pop()[0] if follows else n_all
                held.append((first, n_all + count - first))
            n_all += count
        if weights is not None and n_all:
            weights = (weights / (comm.reduce(weights.sum()) / n_all)).astype(np.float32)
        count = sum(counts.values())
        return cls(count, weights, comm=comm, held=tuple(held) or ((0, 0),), n_all=n_all)

    @property
    def runs(self) -> Runs:
        return self.held

    @property
    def total_count(self) -> int:
        return self.n_all

    def combine(self, partial: HostArray) -> HostArray:
        return self.comm.reduce(partial)

    def largest(self, partial: HostArray) -> HostArray:
        return self.comm.reduce(partial, np.maximum)

    def collect(self, partial: Any) -> list[Any]:
        return self.comm.gather(partial)

    def maximum(self, values: HostArray, axis: int | None = None) -> HostArray:
        return self.largest(values.max(axis, initial=-np.inf))

    def largest_size(self, values: HostArray) -> HostArray:
        return self.largest(np.maximum(values.max(initial=0), -values.min(initial=0)))

    def mean_outer(self, left: HostArray, right: HostArray) -> HostArray:
        """Summed in float64, so that how the rows are divided is lost in rounding the result."""
        right, total = self.weigh(right), np.zeros((left.shape[1], right.shape[1]))
        for first in range(0, self.count, _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            total += left[block].astype(np.float64).T @ right[block].astype(np.float64)
        return (self.combine(total) / self.n_all).astype(np.result_type(left, right))

"""The linear maps of a tree ensemble: from leaves to predictions, and from labels to leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mgbdt.problems.operators import Lifting, Matrix, Operator, indicators
from mgbdt.runtime.jit import kernel
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray

BYTES_PER_ENTRY = 36
"""For each row and tree, of a sparse matrix and the copies that are made from it."""


@dataclass(eq=False)
class LeafSums(Matrix):
    """Maps leaf values to each row's sum of them. The sparse matrix is built only on demand."""

    leaves: HostArray
    """Shape (rows, trees): each row's leaf in each tree."""
    n_leaves: int
    width: int = 1
    """How many values a leaf has, and so a row."""
    shares: HostArray | None = None
    """Shaped as `leaves`: how much of each leaf a row gets. By default, all of it."""

    is_light = False

    def take(self, rows: HostArray) -> "LeafSums":
        shares = None if self.shares is None else self.shares[rows]
        return replace(self, leaves=self.leaves[rows], shares=shares)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.leaves) * self.width, self.n_leaves * self.width

    @property
    def n_entries(self) -> int:
        return self.leaves.size * self.width

    @cached_property
    def matrix(self) -> Any:
        what = "The kernel of {1:,} trees on {0:,} rows".format(*self.leaves.shape)
        require_memory(BYTES_PER_ENTRY * self.n_entries, what, "Use fewer of either.")
        matrix = indicators(self.leaves, self.n_leaves, self.shares)
        return matrix if self.width == 1 else sparse.kron(matrix, np.eye(self.width), "csr")

    def product(self, vector: HostArray) -> HostArray:
        if self.shares is not None:
            return super().product(vector)
        sums = np.zeros((len(self.leaves), self.width))
        if vector.any():
            _gather(self._numbers, self._rows(vector).T.copy(), sums)
        return sums.ravel()

    def adjoint(self, vector: HostArray) -> HostArray:
        if self.shares is not None:
            return super().adjoint(vector)
        sums = np.zeros((self.width, self.n_leaves))
        _scatter(self._numbers, self._rows(vector), sums)
        return sums.T.ravel()

    def pull(self, rows: Any) -> Any:
        is_many = rows.shape[0] * sum(self.shape) > 4 * self.n_entries
        return super().pull(rows) if is_many else Operator.pull(self, rows)

    @cached_property
    def _numbers(self) -> HostArray:
        """Unsigned, which spares the kernels a test for negative indices."""
        return np.ascontiguousarray(self.leaves, np.int32).view(np.uint32)

    def _rows(self, vector: HostArray) -> HostArray:
        return np.array(vector, np.float64).reshape(-1, self.width)


@kernel
def _gather(leaves: HostArray, values: HostArray, sums: HostArray) -> None:
    """`values` has a row for each score."""
    last = len(leaves) - 1
    for score in range(len(values)):
        column = values[score]
        # Four rows at a time, so that no addition waits for the one before.
        for row in range(0, len(leaves), 4):
            rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
            a = b = c = d = 0.0
            for tree in range(leaves.shape[1]):
                a += column[leaves[rows[0], tree]]
                b += column[leaves[rows[1], tree]]
                c += column[leaves[rows[2], tree]]
                d += column[leaves[rows[3], tree]]
            sums[rows[0], score], sums[rows[1], score] = a, b
            sums[rows[2], score], sums[rows[3], score] = c, d


@kernel
def _scatter(leaves: HostArray, values: HostArray, sums: HostArray) -> None:
    """`sums` has a row for each score."""
    for score in range(len(sums)):
        column = sums[score]
        for row in range(len(leaves)):
            value = values[row, score]
            if value != 0:
                for tree in range(leaves.shape[1]):
                    column[leaves[row, tree]] += value


@dataclass(frozen=True, eq=False)
class BoostedLeaves(Operator):
    """Maps labels to leaf values, for boosted squared-loss trees whose splits are fixed."""

    leaves: HostArray
    """Shape (trees, rows): each row's leaf, as uint32."""
    offsets: HostArray
    weights: HostArray
    steps: HostArray
    """For each leaf, the learning rate over its weight plus the penalty."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.steps), len(self.weights)

    def product(self, vector: HostArray) -> HostArray:
        values, residuals = np.zeros(len(self.steps)), np.array(vector, np.float64)
        _boost(self.leaves, self.offsets, self.weights, self.steps, residuals, values, False)
        return values

    def adjoint(self, vector: HostArray) -> HostArray:
        """The same recurrence, from the last tree to the first, with `vector` in the leaves."""
        values, residuals = np.array(vector, np.float64), np.zeros(len(self.weights))
        _boost(self.leaves, self.offsets, self.weights, self.steps, residuals, values, True)
        return np.asarray(-self.weights * residuals)

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        """Block-triangular equalities: each tree fits what the earlier ones left."""
        members = indicators(self.leaves.T, len(self.steps))
        means = sparse.diags_array(self.steps) @ members.T @ sparse.diags_array(self.weights)
        # Leaves of one tree share no row, so the strict triangle holds earlier trees only.
        earlier = sparse.tril(means @ members, k=-1, format="csr")
        values = lifting.variable(len(self.steps))
        lifting.equate(values + earlier @ values, means @ symbol)
        return values

    @property
    def coupling(self) -> int:
        return len(self.steps)

    @property
    def n_entries(self) -> int:
        return min(len(self.steps) ** 2, self.leaves.size * len(self.leaves)) // 2


@kernel
def _boost(
    leaves: HostArray,
    offsets: HostArray,
    weights: HostArray,
    steps: HostArray,
    residuals: HostArray,
    values: HostArray,
    backwards: bool,
) -> None:
    for number in range(len(leaves)):
        tree = len(leaves) - 1 - number if backwards else number
        own = leaves[tree]
        for row in range(len(own)):
            values[own[row]] += weights[row] * residuals[row]
        for leaf in range(offsets[tree], offsets[tree + 1]):
            values[leaf] *= steps[leaf]
        for row in range(len(own)):
            residuals[row] -= values[own[row]]

"""Linear operators that matrix-free and cvxpy solvers can both read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from mgbdt.runtime.jit import kernel
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray

BYTES_PER_ENTRY = 36
"""For each row and tree, of a sparse matrix and the copies that are made from it."""


class Lifting(Protocol):
    """How an operator adds variables and equalities to a modelling library's problem."""

    def variable(self, size: int) -> Any: ...

    def equate(self, left: Any, right: Any) -> None: ...


class Operator(ABC):
    """A linear map between vectors."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def product(self, vector: HostArray) -> HostArray: ...

    @abstractmethod
    def adjoint(self, vector: HostArray) -> HostArray: ...

    @abstractmethod
    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        """The product with a symbolic vector, stated with sparse matrices only."""

    def pull(self, rows: Any) -> Any:
        """A sparse matrix times this one."""
        pulled = [self.adjoint(row) for row in rows.toarray()]
        return sparse.csr_array(np.reshape(pulled, (-1, self.shape[1])))

    @property
    def is_light(self) -> bool:
        """Whether `pull` keeps sparse rows sparse, so that it suits any number of them."""
        return False

    @property
    def coupling(self) -> int:
        """About how many unknowns it ties into one dense block when a solver factorises it."""
        return 0

    @property
    def n_entries(self) -> int:
        """The non-zeros of the lifted form."""
        return self.shape[0]


@dataclass(frozen=True, eq=False)
class Diagonal(Operator):
    factors: HostArray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.factors), len(self.factors)

    def product(self, vector: HostArray) -> HostArray:
        return np.asarray(self.factors * vector)

    adjoint = product

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        return sparse.diags_array(self.factors) @ symbol

    def pull(self, rows: Any) -> Any:
        return rows @ sparse.diags_array(self.factors)

    @property
    def is_light(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Copy(Operator):
    """The identity, lifted into a variable of its own."""

    size: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    def product(self, vector: HostArray) -> HostArray:
        return vector

    adjoint = product

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        result = lifting.variable(self.size)
        lifting.equate(result, symbol)
        return result

    @property
    def coupling(self) -> int:
        return self.size


class Matrix(Operator):
    """A sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self._transposed = matrix, matrix.T

    @classmethod
    def selecting(cls, rows: HostArray) -> "Matrix":
        """Keeps the entries where the mask `rows` holds."""
        return cls(indicators(np.flatnonzero(rows)[:, None], len(rows)))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.matrix.shape[0]), int(self.matrix.shape[1])

    def product(self, vector: HostArray) -> HostArray:
        return np.asarray(self.matrix @ vector)

    def adjoint(self, vector: HostArray) -> HostArray:
        return np.asarray(self._transposed @ vector)

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        if not self._mixes:
            return self.matrix @ symbol
        # Without a variable between them, two such matrices would be multiplied into a dense one.
        result = lifting.variable(self.shape[0])
        lifting.equate(result, self.matrix @ symbol)
        return result

    @property
    def coupling(self) -> int:
        return min(self.shape) if self._mixes else 0

    @property
    def n_entries(self) -> int:
        return int(self.matrix.nnz)

    def pull(self, rows: Any) -> Any:
        return rows @ self.matrix

    @property
    def is_light(self) -> bool:
        return self.n_entries <= 32 * self.shape[0]

    @property
    def _mixes(self) -> bool:
        return self.n_entries > max(self.shape)


@dataclass(frozen=True, eq=False)
class LeafSums(Operator):
    """Leaf values to each row's sum of them. It stores only the leaves' numbers."""

    leaves: HostArray
    """Shape (rows, trees)."""
    n_leaves: int
    width: int = 1
    """How many values a leaf has, and so a row."""
    shares: HostArray | None = None
    """Shaped as `leaves`: how much of each leaf a row gets. By default, all of it."""

    def take(self, rows: HostArray) -> "LeafSums":
        shares = None if self.shares is None else self.shares[rows]
        return LeafSums(self.leaves[rows], self.n_leaves, self.width, shares)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.leaves) * self.width, self.n_leaves * self.width

    def product(self, vector: HostArray) -> HostArray:
        if self.shares is not None:
            return np.asarray(self.matrix @ vector)
        sums = np.zeros((len(self.leaves), self.width))
        if vector.any():
            _gather(self._numbers, self._rows(vector).T.copy(), sums)
        return sums.ravel()

    def adjoint(self, vector: HostArray) -> HostArray:
        if self.shares is not None:
            return np.asarray(vector @ self.matrix)
        sums = np.zeros((self.n_leaves, self.width))
        _scatter(self._numbers, self._rows(vector), sums, np.empty(len(sums)))
        return sums.ravel()

    def pull(self, rows: Any) -> Any:
        if rows.shape[0] * (self.shape[0] + self.shape[1]) > 4 * self.n_entries:
            return rows @ self.matrix
        pulled = [self.adjoint(rows[[at]].toarray()) for at in range(rows.shape[0])]
        return sparse.csr_array(np.reshape(pulled, (-1, self.shape[1])))

    @cached_property
    def matrix(self) -> Any:
        """The same, as a sparse matrix."""
        what = "The kernel of {1:,} trees on {0:,} rows".format(*self.leaves.shape)
        require_memory(BYTES_PER_ENTRY * self.n_entries, what, "Use fewer of either.")
        matrix = indicators(self.leaves, self.n_leaves, self.shares)
        return matrix if self.width == 1 else sparse.kron(matrix, np.eye(self.width), "csr")

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        return Matrix(self.matrix).lifted(symbol, lifting)

    @property
    def coupling(self) -> int:
        return min(self.shape) if self.n_entries > max(self.shape) else 0

    @property
    def n_entries(self) -> int:
        return self.leaves.size * self.width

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
def _scatter(leaves: HostArray, values: HostArray, sums: HostArray, column: HostArray) -> None:
    for score in range(values.shape[1]):
        for leaf in range(len(sums)):
            column[leaf] = 0
        for row in range(len(leaves)):
            value = values[row, score]
            if value != 0:
                for tree in range(leaves.shape[1]):
                    column[leaves[row, tree]] += value
        for leaf in range(len(sums)):
            sums[leaf, score] = column[leaf]


@dataclass(frozen=True, eq=False)
class Boosting(Operator):
    """Labels to leaf values, for boosted squared-loss trees whose structure is fixed."""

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
        _boost(self.leaves, self.offsets, self._weights, self.steps, residuals, values)
        return values

    def adjoint(self, vector: HostArray) -> HostArray:
        pulled, values = np.zeros(len(self.weights)), np.array(vector, np.float64)
        _boost_back(self.leaves, self.offsets, self._weights, self.steps, values, pulled)
        return pulled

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

    @cached_property
    def _weights(self) -> HostArray:
        return np.array(self.weights, np.float64)


@kernel
def _boost(
    leaves: HostArray,
    offsets: HostArray,
    weights: HostArray,
    steps: HostArray,
    residuals: HostArray,
    values: HostArray,
) -> None:
    for tree in range(len(leaves)):
        own = leaves[tree]
        for row in range(len(own)):
            values[own[row]] += weights[row] * residuals[row]
        for leaf in range(offsets[tree], offsets[tree + 1]):
            values[leaf] *= steps[leaf]
        for row in range(len(own)):
            residuals[row] -= values[own[row]]


@kernel
def _boost_back(
    leaves: HostArray,
    offsets: HostArray,
    weights: HostArray,
    steps: HostArray,
    values: HostArray,
    pulled: HostArray,
) -> None:
    for tree in range(len(leaves) - 1, -1, -1):
        own = leaves[tree]
        for row in range(len(own)):
            values[own[row]] -= pulled[row]
        for leaf in range(offsets[tree], offsets[tree + 1]):
            values[leaf] *= steps[leaf]
        for row in range(len(own)):
            pulled[row] += weights[row] * values[own[row]]


def indicators(leaves: HostArray, n_leaves: int, entries: HostArray | None = None) -> Any:
    """A sparse (rows, leaves) matrix. `leaves` and `entries` have the shape (rows, trees)."""
    index = np.int32 if max(leaves.size, n_leaves) < 2**31 else np.int64
    starts = np.arange(len(leaves) + 1, dtype=index) * leaves.shape[1]
    data = np.ones(leaves.size) if entries is None else entries.ravel()
    columns = np.ascontiguousarray(leaves, index).ravel()
    return sparse.csr_array((data, columns, starts), shape=(len(leaves), n_leaves))

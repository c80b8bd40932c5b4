"""Linear operators that matrix-free and cvxpy solvers can both read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from mgbdt.types import HostArray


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
        pulled = [self.adjoint(rows[[at]].toarray()[0]) for at in range(rows.shape[0])]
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


class Matrix(Operator):
    """A sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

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
        # Without a variable between them, two matrices that mix would multiply into a dense one.
        product = self.matrix @ symbol
        return _as_variable(product, self.shape[0], lifting) if self._mixes else product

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

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T


@dataclass(frozen=True, eq=False)
class Diagonal(Operator):
    """Multiplies each entry by its own factor, which is far quicker than a `Matrix` would."""

    factors: HostArray
    is_light = True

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


class Copy(Diagonal):
    """Has factors of 1. A modelling library keeps its product as a variable of its own."""

    is_light = False

    def lifted(self, symbol: Any, lifting: Lifting) -> Any:
        return _as_variable(symbol, len(self.factors), lifting)

    @property
    def coupling(self) -> int:
        return len(self.factors)


def _as_variable(symbol: Any, size: int, lifting: Lifting) -> Any:
    lifting.equate(variable := lifting.variable(size), symbol)
    return variable


def indicators(leaves: HostArray, n_leaves: int, entries: HostArray | None = None) -> Any:
    """A sparse (rows, leaves) matrix. `leaves` and `entries` have the shape (rows, trees)."""
    index = np.int32 if max(leaves.size, n_leaves) < 2**31 else np.int64
    starts = np.arange(len(leaves) + 1, dtype=index) * leaves.shape[1]
    data = np.ones(leaves.size) if entries is None else entries.ravel()
    columns = np.ascontiguousarray(leaves, index).ravel()
    return sparse.csr_array((data, columns, starts), shape=(len(leaves), n_leaves))

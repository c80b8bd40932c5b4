"""`Neighbours`: predict a row's gaps from means of training rows, or from stored rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mgbdt.runtime.threads import check_cancelled
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

N_AVERAGED = 10
SAME_ROW = 1e-8
RIDGE = 0.03
TIE_FLOOR = 1e-2
"""Added to squared distances, so that `tie_breaks` outweighs rounding even near 0."""


@dataclass(frozen=True)
class Neighbours:
    """Two predictions for each column: the nearest rows' mean, and a kernel ridge regression.

    Rows are encoded, with the masked network's predictions in their gaps.
    """

    rows: HostArray
    known: HostArray
    """Which cells of the original columns were observed."""
    sources: HostArray
    """Each encoded column's original one."""
    coefficients: HostArray
    bandwidths: HostArray
    """For each original column, twice the mean distance between rows in the other columns."""

    @classmethod
    def fit(cls, rows: HostArray, known: HostArray, sources: HostArray) -> Self:
        coefficients, bandwidths = np.zeros(rows.shape), np.ones(known.shape[1])
        total = squared_distances(rows, rows)
        for column in np.flatnonzero(known.any(axis=0)):
            check_cancelled()
            kept, own = known[:, column], sources == column
            values = rows[kept][:, own]
            kernel = _distances_without(total[kept][:, kept], values, values)
            bandwidths[column] = max(2 * kernel.mean(), 1e-3)
            np.exp(np.divide(kernel, -bandwidths[column], out=kernel), out=kernel)
            np.fill_diagonal(kernel, 1 + RIDGE)
            factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
            coefficients[np.ix_(kept, own)] = cho_solve(factor, values)
        return cls(rows, known, sources, coefficients, bandwidths)

    @classmethod
    def through(
        cls, means: HostArray, rows: HostArray, known: HostArray, sources: HostArray
    ) -> Self:
        """Regress all of `rows` on kernels that are centred at `means`: Nyström's method."""
        coefficients, bandwidths = np.zeros(means.shape), np.ones(known.shape[1])
        total, among = squared_distances(rows, means), squared_distances(means, means)
        for column in np.flatnonzero(known.any(axis=0) & (len(means) > 0)):
            check_cancelled()
            kept, own = known[:, column], sources == column
            values, centres = rows[kept][:, own], means[:, own]
            kernel = _distances_without(total[kept], values, centres)
            bandwidths[column] = max(2 * kernel.mean(), 1e-3)
            np.exp(np.divide(kernel, -bandwidths[column], out=kernel), out=kernel)
            penalty = np.exp(
                _distances_without(among.copy(), centres, centres) / -bandwidths[column]
            )
            np.fill_diagonal(penalty, 1 + RIDGE)
            factor = cho_factor(kernel.T @ kernel + RIDGE * penalty, check_finite=False)
            coefficients[:, own] = cho_solve(factor, kernel.T @ values)
        return cls(
            means,
            np.ones((len(means), len(bandwidths)), np.bool_),
            sources,
            coefficients,
            bandwidths,
        )

    def predict(self, rows: HostArray, known: HostArray, wanted: HostArray) -> HostArray:
        """Both predictions of the `wanted` cells, of shape (2, rows, encoded columns)."""
        found = np.stack([rows, rows]).astype(np.float64)
        total, observed = squared_distances(rows, self.rows), self._observed_distances(rows, known)
        for column in np.flatnonzero(wanted.any(axis=0) & self.known.any(axis=0)):
            asked, kept, own = wanted[:, column], self.known[:, column], self.sources == column
            values, bandwidth = self.rows[kept][:, own], self.bandwidths[column]
            distances = observed[asked][:, kept]
            near = nearest(distances, N_AVERAGED)
            weights = 1 / (np.take_along_axis(distances, near, 1) / bandwidth**2 + 2.5e-5)
            means = np.einsum("ik,ikj->ij", weights / weights.sum(1, keepdims=True), values[near])
            apart = _distances_without(total[asked][:, kept], rows[asked][:, own], values)
            smooth = np.exp(apart / -bandwidth) @ self.coefficients[kept][:, own]
            found[0][np.ix_(asked, own)], found[1][np.ix_(asked, own)] = means, smooth
        return found

    def donors(self, rows: HostArray, known: HostArray, eligible: HostArray) -> HostArray:
        """The number of each row's nearest among the `eligible` stored rows."""
        closest = nearest(self._observed_distances(rows, known)[:, eligible], 1)
        return np.flatnonzero(eligible)[closest[:, 0]]

    def _observed_distances(self, rows: HostArray, known: HostArray) -> HostArray:
        """Squared distances in the columns that each of `rows` has."""
        stored, has = self.rows.astype(np.float64), known[:, self.sources].astype(np.float64)
        own = rows * has
        squares = (own * own).sum(1)[:, None] - 2 * own @ stored.T + has @ (stored * stored).T
        return squares.clip(0)  # type: ignore[no-any-return]

    def state(self) -> State:
        return {"coefficients": self.coefficients, "bandwidths": self.bandwidths}

    @classmethod
    def from_state(
        cls, state: State, rows: HostArray, known: HostArray, sources: HostArray
    ) -> Self:
        coefficients = checked_array(state["coefficients"], rows.shape, np.float64)
        bandwidths = checked_array(state["bandwidths"], known.shape[1:], np.float64)
        return cls(rows, known, sources, coefficients, bandwidths)


def squared_distances(left: HostArray, right: HostArray) -> HostArray:
    left, right = left.astype(np.float64), right.astype(np.float64)
    squares: HostArray = left @ (-2 * right.T)
    squares += (left * left).sum(axis=1)[:, None]
    squares += (right * right).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def tie_breaks(count: int) -> HostArray:
    """Factors that let the first of equally distant rows win, however the sums were rounded."""
    return 1 + 1e-9 * np.arange(count)


def nearest(distances: HostArray, count: int) -> HostArray:
    """The places of each row's least distances, the least first."""
    distances = (distances + TIE_FLOOR) * tie_breaks(distances.shape[1])
    near = np.argpartition(distances, min(count, distances.shape[1]) - 1, axis=1)[:, :count]
    return np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1), 1)


def _distances_without(total: HostArray, left: HostArray, right: HostArray) -> HostArray:
    """Distances, from squared ones less the part of some columns. It overwrites `total`."""
    total -= squared_distances(left, right)
    return np.sqrt(np.maximum(total, 0, out=total), out=total)

"""`Neighbours`: predict missing values from means of training rows, or from stored rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray

N_AVERAGED = 10
SAME_ROW = 1e-8
RIDGE = 0.03
TIE_FLOOR = 1e-2
"""Added to squared distances, so that `tie_breaks` outweighs rounding even near 0."""


@dataclass(frozen=True)
class Neighbours:
    """Two predictions for each column: the nearest rows' mean, and a kernel ridge regression.

    Rows are encoded, with the masked network's predictions for missing values.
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
    def fit(
        cls, rows: HostArray, known: HostArray, sources: HostArray, means: HostArray | None = None
    ) -> Self:
        """Regress `rows` on kernels that are centred at themselves, or at `means` (Nyström)."""
        centres = rows if means is None else means
        has_value = known if means is None else np.ones((len(means), known.shape[1]), np.bool_)
        coefficients, bandwidths = np.zeros(centres.shape), np.ones(known.shape[1])
        total, among = squared_distances(rows, centres), squared_distances(centres, centres)
        for column in np.flatnonzero(known.any(axis=0) & has_value.any(axis=0)):
            check_cancelled()
            kept, used, own = known[:, column], has_value[:, column], sources == column
            values, points = rows[kept][:, own], centres[used][:, own]
            kernel = _distances_without(total[np.ix_(kept, used)], values, points)
            bandwidths[column] = width = max(2 * kernel.mean(), 1e-3)
            system = np.exp(np.divide(kernel, -width, out=kernel), out=kernel)
            if means is not None:
                system = np.exp(_distances_without(among.copy(), points, points) / -width)
            np.fill_diagonal(system, 1 + RIDGE)
            if means is not None:
                system, values = kernel.T @ kernel + RIDGE * system, kernel.T @ values
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
            coefficients[np.ix_(used, own)] = cho_solve(factor, values)
        return cls(centres, has_value, sources, coefficients, bandwidths)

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

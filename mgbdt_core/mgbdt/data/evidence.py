"""Quick tests of whether a column says something about the target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc

from mgbdt.types import HostArray

SIGNIFICANT = 1e-4
"""The p-value under which a test counts. A table is put to some dozens of them."""
_RESIDUAL_BINS = 16
_PRIOR_ROWS = 10


@dataclass(frozen=True)
class Signal:
    """Centred targets of shape (rows, outputs), and the rows' weights, whose mean is 1."""

    values: HostArray
    weights: HostArray

    @classmethod
    def of(cls, values: HostArray, weights: HostArray) -> Self:
        return cls(values - np.average(values, 0, weights), weights / weights.mean())

    def take(self, rows: HostArray) -> Self:
        return self.of(self.values[rows], self.weights[rows])

    def p_value(self, bins: HostArray) -> float:
        """The chance that the bins' means would differ as much if the bins meant nothing."""
        weighted = self.values * self.weights[:, None]
        sizes = np.bincount(bins, self.weights**2)
        n_bins, least = np.count_nonzero(sizes), 1.0
        for column in weighted.T if n_bins > 1 else ():
            # A bin's own variance guards against outliers, and the whole's against rare classes.
            squares = np.bincount(bins, column**2)
            variances = np.maximum(squares, sizes * squares.sum() / sizes.sum()) + 1e-300
            statistic = np.sum(np.bincount(bins, column) ** 2 / variances)
            least = min(least, chdtrc(n_bins - 1, statistic))
        return float(least * weighted.shape[1])

    def agreement(self, scores: HostArray, units: HostArray) -> float:
        """The covariance of some scores with the values, in standard errors over `units`."""
        products = (scores - np.average(scores, 0, self.weights)) * self.values
        by_unit = np.bincount(units, self.weights * products.sum(axis=1))
        return float(by_unit.sum() / (np.linalg.norm(by_unit) + 1e-300))

    def within(self, bins: HostArray, prior_rows: float = 1e-9) -> Self:
        """The values less their bins' means, which are shrunk as if by some more rows of 0."""
        sums = np.stack([np.bincount(bins, self.weights * each) for each in self.values.T], 1)
        means = sums / (np.bincount(bins, self.weights)[:, None] + prior_rows)
        return replace(self, values=self.values - means[bins])

    def without(self, matrix: HostArray) -> tuple[Self, list[int]]:
        """What the columns' main effects leave, and the columns from strongest to weakest."""
        chances = [self.p_value(bin_values(column, _RESIDUAL_BINS)) for column in matrix.T]
        order, left = np.argsort(chances, kind="stable").tolist(), self
        strong = [at for at in order if chances[at] < 100 * SIGNIFICANT]
        for at in 2 * strong:
            left = left.within(bin_values(matrix[:, at], _RESIDUAL_BINS), _PRIOR_ROWS)
        return left.of(left.values, left.weights), order


def bin_values(values: HostArray, n_bins: int) -> HostArray:
    """Each value's bin: its own if there are few, or else its quantile's. Gaps have the last."""
    ordered = np.sort(values[~np.isnan(values)])
    edges = np.unique(ordered)
    if len(edges) > n_bins:
        edges = np.unique(ordered[np.arange(1, n_bins + 1) * len(ordered) // n_bins - 1])
    return np.asarray(edges.searchsorted(values))

"""Quick tests of whether a column says something about the target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mgbdt.data.cell_means import bin_values
from mgbdt.interfaces import LabelledRows
from mgbdt.types import HostArray

SIGNIFICANT = 1e-4
"""The p-value under which a test counts. It is low because a table gets dozens of tests."""
MAX_OUTPUTS = 32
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
        from scipy.special import chdtrc  # A process that only predicts needs no SciPy.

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


def target_signal(rows: LabelledRows) -> Signal:
    """The target as at most `MAX_OUTPUTS` columns of about unit variance."""
    target, weights = rows.target, rows.weights
    values: HostArray
    if rows.is_class:
        if (n_classes := target.max() + 1) > MAX_OUTPUTS:
            values = np.random.default_rng(0).normal(size=(n_classes, MAX_OUTPUTS))[target]
        else:
            values = np.eye(n_classes)[target, int(n_classes == 2) :]
        return Signal.of(values, weights)
    values = target.reshape(len(target), -1).astype(np.float64)
    values = Signal.of(values / (np.abs(values).max(axis=0) + 1e-300), weights).values
    values = values / (np.sqrt(np.average(values**2, 0, weights)) + 1e-300)
    if values.shape[1] > MAX_OUTPUTS:
        values = values @ np.linalg.svd(values, full_matrices=False)[2][:MAX_OUTPUTS].T
    return Signal.of(values, weights)

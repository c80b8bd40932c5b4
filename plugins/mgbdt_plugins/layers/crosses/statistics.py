"""The means and counts of a cross's cells: for new rows, and out of fold for the training rows."""

from collections.abc import Sequence

import numpy as np

from mgbdt.data.cell_means import cell_sums
from mgbdt.data.lookups import cell_keys
from mgbdt.data.numbering import number_values
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.interfaces import CrossFitting
from mgbdt.types import HostArray
from mgbdt_plugins.layers.crosses.variables import CrossInput

N_FOLDS, SPARSE_FOLDS = 8, 4
"""With several small cells for each row, trees could work out its own target from many folds."""
LEAST_PRIOR, MOST_PRIOR = 0.5, 200.0


class CrossCells:
    """The rows of each combination of some variables' values."""

    def __init__(self, variables: Sequence[CrossInput], crossing: CrossFitting) -> None:
        keys = cell_keys([each.axis for each in variables], [each.codes for each in variables])
        keys, self._cells, self._sizes = number_values(keys)
        # A smaller cell of measured numbers would give its rows away.
        fewest = FEWEST_ROWS if any(each.is_measure for each in variables) else 1
        self._is_kept = self._sizes >= fewest
        self.keys = keys[self._is_kept]
        is_sparse = len(variables) > 1 and any(each.kind == "code" for each in variables)
        self._crossing, self._n_folds = crossing, SPARSE_FOLDS if is_sparse else N_FOLDS

    def means(
        self, values: HostArray, weights: HostArray, width: int
    ) -> tuple[HostArray, HostArray]:
        """Each cell's shrunk mean, and each row's from the other folds."""
        cells, count = self._cells, len(self._sizes)
        sums = cell_sums(cells, count, values, weights)
        if values.shape[1] > width:
            values = principal(values, sums[:, :-1] / np.sqrt(sums[:, -1:] + 10), width)
            sums = cell_sums(cells, count, values, weights)
        prior = max(prior_weight(sums, values, weights), LEAST_PRIOR)
        parts = cells * self._n_folds + self._crossing.folds(self._n_folds)
        own = cell_sums(parts, count * self._n_folds, values, weights)[parts]
        noise = np.average(np.sum(values**2, axis=1), weights=weights**2) * np.mean(weights**2)
        luck = (2 * np.log(count) + 4) * noise / np.mean(weights)
        return self._kept(_means(sums, prior, luck), _means(sums[cells] - own, prior, luck))

    def counts(self) -> tuple[HostArray, HostArray]:
        """Each cell's rows, and how many of those each row finds in other groups."""
        sizes = self._sizes.astype(np.float32)[:, None]
        if self._crossing.groups.max() + 1 == len(self._cells):  # Each row is its own group.
            return self._kept(sizes, sizes[self._cells] - 1)
        parts = self._crossing.groups * len(sizes) + self._cells
        _, same, n_same = np.unique(parts, return_inverse=True, return_counts=True)
        return self._kept(sizes, sizes[self._cells] - n_same[same, None].astype(np.float32))

    def _kept(self, by_cell: HostArray, by_row: HostArray) -> tuple[HostArray, HostArray]:
        return by_cell[self._is_kept], by_row * self._is_kept[self._cells, None]


def prior_weight(sums: HostArray, values: HostArray, weights: HostArray) -> float:
    """How many rows' worth to shrink a mean by: the variance within cells over that between."""
    counts = sums[:, -1]
    n_seen, total = np.count_nonzero(counts), counts.sum()
    explained = np.sum(sums[:, :-1] ** 2 / np.maximum(counts, 1e-30)[:, None])
    within = (weights @ np.sum(values**2, axis=1) - explained) / max(len(values) - n_seen, 1)
    between = (explained - n_seen * within) / total
    if between <= 0 or n_seen == len(values):
        return MOST_PRIOR
    return float(np.clip(within / between, 0.02, MOST_PRIOR))


def _means(sums: HostArray, prior: float, luck: float) -> HostArray:
    """Shrunk means. A cell whose sum of squares is beyond the `luck` of any is shrunk less, as
    one value may matter where the many others don't."""
    totals, weights = sums[:, :-1], sums[:, -1:]
    squares = np.sum(totals**2, axis=1, keepdims=True)
    unlucky = (1 - luck * weights / (squares + 1e-30)).clip(0) * weights / (weights + LEAST_PRIOR)
    kept = np.maximum(weights / (weights + prior), unlucky)
    return np.asarray(kept * totals / weights.clip(1e-9), np.float32)


def principal(values: HostArray, like: HostArray, width: int) -> HostArray:
    """`values` along the main directions of `like`, if they have over `width` columns."""
    if values.shape[1] <= width:
        return values
    return np.asarray(values @ np.linalg.eigh(like.T @ like)[1][:, -width:])

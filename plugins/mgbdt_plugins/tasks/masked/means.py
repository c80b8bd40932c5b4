"""Means of five similar rows, which a model keeps in place of the rows themselves."""

import numpy as np

from mgbdt.data.tables import OneHot
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import HostArray
from mgbdt_plugins.tasks.masked.neighbours import SAME_ROW, squared_distances

COPY_DISTANCE = 0.1
"""In standard deviations per column. Rows that are nearer may be one person's, measured twice."""
RARE_SHARE = 0.05
"""Rows that share two values as rare as this, such as a salary and a birth date, may be too."""


def find_means(
    matrix: HostArray, rows: HostArray, groups: HostArray | None, one_hot: OneHot
) -> tuple[HostArray, HostArray]:
    """The encoded means, and for each the levels that most of its rows share, or NaN.

    `rows` is `matrix`, encoded and with missing values filled. Only the levels that have no
    indicator are given, as a mean can't express those. The means are unweighted, since a heavy row
    would be its own mean.
    """
    fives = _gather(matrix, rows, np.arange(len(rows)) if groups is None else groups)
    # Each cell's extremes are drawn in, or one amount among four zeros could be read off.
    values = np.sort(rows[fives], axis=1)
    means = values.clip(values[:, 1:2], values[:, -2:-1]).mean(axis=1)
    cells = matrix[fives]
    middle = np.sort(cells, axis=1)[:, FEWEST_ROWS // 2]
    is_shared = 2 * (cells == middle[:, None]).sum(axis=1) > FEWEST_ROWS
    is_ranked = np.isin(np.arange(matrix.shape[1]), one_hot.sources[one_hot.is_code])
    # Among whole numbers or categories, a mean can be a row by chance.
    is_new = squared_distances(means, rows).min(axis=1, initial=np.inf) > SAME_ROW
    return means[is_new], np.where(is_shared & is_ranked, middle, np.nan)[is_new]


def _gather(matrix: HostArray, rows: HostArray, groups: HostArray) -> HostArray:
    """Row numbers in fives, of which no two may be one person's. No row is used twice."""
    n_rows, n_columns = matrix.shape
    rare = matrix.T.copy()
    for values in rare:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        values[counts[places] > max(RARE_SHARE * n_rows, 2 * FEWEST_ROWS)] = np.nan
    rows = rows.astype(np.float64)
    lengths, is_free, fives = (rows * rows).sum(axis=1), np.ones(n_rows, np.bool_), []
    # The outermost rows choose first, or they would be left to each other.
    for first in np.argsort(-lengths, kind="stable"):
        check_cancelled()
        five, totals = list[int](), np.where(is_free, 0, np.inf)
        at = first
        while totals[at] < np.inf and len(five) < FEWEST_ROWS:
            five.append(at)
            squares = lengths - 2 * (rows @ rows[at]) + lengths[at]
            is_linked = (groups == groups[at]) | ((rare == rare[:, [at]]).sum(axis=0) > 1)
            totals += np.where(
                is_linked | (squares < n_columns * COPY_DISTANCE**2), np.inf, squares
            )
            at = totals.argmin()
        if len(five) == FEWEST_ROWS:
            is_free[five] = False
            fives.append(five)
    return np.array(fives, np.intp).reshape(-1, FEWEST_ROWS)

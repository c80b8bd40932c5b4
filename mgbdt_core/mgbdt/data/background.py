"""Made-up rows that stand for the training table, for explanations to compare a row with."""

from typing import Any

import numpy as np

from mgbdt.data.tables import Schema
from mgbdt.data.tables.blurring import blur
from mgbdt.data.tables.quantiles import check_rows
from mgbdt.runtime import Key
from mgbdt.types import HostArray

N_ROWS = 128
_POOL_ROWS, _POOL_CELLS = 2048, 2**19
_NEIGHBOURS = 8
_MOST_ROWS = 2**14
"""A larger table is sampled first, as sorting its columns would take as long as many trees."""


def make_background(
    matrix: HostArray, weights: HostArray | None, schema: Schema | None, key: Key
) -> HostArray:
    """Rows with each column's distribution, and with the columns' ties to each other.

    A model file mustn't hold its training rows, so each made-up row mixes the cells of a few
    neighbouring rows. Each cell is then moved to an evenly spaced quantile of its column, and a
    value that few rows hold is replaced by a mean. The features of one column move together.
    """
    from scipy.stats import rankdata  # Slow to import.

    random, described = key.generator(), schema.columns if schema else ()
    sources = schema.sources if schema else np.arange(matrix.shape[1])
    weights = np.ones(len(matrix)) if weights is None else weights
    if len(matrix) > _MOST_ROWS:
        places = (np.arange(_MOST_ROWS) + random.random(_MOST_ROWS)) / _MOST_ROWS
        totals = np.cumsum(weights, dtype=np.float64)
        rows, weights = np.unique(totals.searchsorted(places * totals[-1]), return_counts=True)
        matrix = matrix[rows]
    size = max(N_ROWS, min(_POOL_ROWS, _POOL_CELLS // matrix.shape[1]))
    share = weights / weights.sum()
    levels, shuffled = (np.arange(N_ROWS) + 0.5) / N_ROWS, random.permutation(len(matrix))
    totals = np.cumsum(share[shuffled])
    pool = matrix[shuffled[np.unique(totals.searchsorted((np.arange(size) + 0.5) / size))]]
    seeds = matrix[shuffled[totals.searchsorted(levels)]]
    ranks = rankdata(np.nan_to_num(np.vstack([seeds, pool]), nan=np.inf), axis=0)
    own, others = ranks[:N_ROWS], ranks[N_ROWS:]
    near = np.argsort(np.sum(others**2, axis=1) - 2 * own @ others.T, axis=1)[:, :_NEIGHBOURS]

    background = np.empty((N_ROWS, matrix.shape[1]), np.float32)
    for source in np.unique(sources):
        columns = np.flatnonzero(sources == source)
        drawn = pool[
            near[np.arange(N_ROWS), random.integers(near.shape[1], size=N_ROWS)], columns[0]
        ]
        order = np.argsort(matrix[:, columns[0]], kind="stable")
        evenly = order[np.cumsum(share[order]).searchsorted(levels)]
        background[np.ix_(np.argsort(drawn, kind="stable"), columns)] = matrix[
            np.ix_(evenly, columns)
        ]
    for at, values in enumerate(background.T):
        values[:] = blur(values, np.sort(matrix[:, at]), *described[at : at + 1])
    return background


def check_background(saved: Any, schema: Schema) -> None:
    """Raise `ValueError` unless it is None, or rows that the schema could have given."""
    if saved is not None:
        check_rows(saved, (N_ROWS, len(schema.sources)), schema.columns, "background rows")

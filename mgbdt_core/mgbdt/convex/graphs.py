"""Graphs over rows: nearest neighbours, or the user's own."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from mgbdt.data.tables.sources import read_table
from mgbdt.errors import DataError
from mgbdt.runtime import available_threads
from mgbdt.types import HostArray

REACH = 5.0
"""An outlier counts as this many standard deviations from the mean."""
MAX_DIMENSIONS = 24
"""Wider points are projected on their principal components, to keep the search quick."""
EXACT_ROWS = 20_000
"""Past this, and in over 4 dimensions, a neighbour may be up to twice as far as the true one."""


def standardised(matrix: HostArray) -> HostArray:
    """Columns with a mean of 0 and a standard deviation of 1. Missing values become 0."""
    numbers = np.ma.masked_invalid(matrix.astype(np.float64))
    scaled = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    return np.asarray(scaled.filled(0).clip(-REACH, REACH))


def neighbour_graph(points: HostArray, n_neighbours: int) -> Any:
    """A symmetric matrix of ones that joins each row to its nearest others."""
    n_rows, points = len(points), np.asarray(points, np.float64)
    if points.shape[1] > MAX_DIMENSIONS:
        from sklearn.utils.extmath import randomized_svd

        left, sizes, _ = randomized_svd(points - points.mean(0), MAX_DIMENSIONS, random_state=0)
        points = left * sizes
    # A little jitter orders equal rows, which would otherwise all choose the same few.
    jitter = np.random.default_rng(0).standard_normal(points.shape)
    points = points + 1e-6 * (points.std(axis=0).max() or 1) * jitter
    slack = float(n_rows > EXACT_ROWS and points.shape[1] > 4)
    wanted = list(range(1, min(n_neighbours + 1, n_rows) + 1))
    nearest = KDTree(points).query(points, wanted, eps=slack, workers=available_threads())[1]
    places = (np.repeat(np.arange(n_rows), len(wanted)), nearest.ravel())
    return read_graph(sparse.coo_array((np.ones(nearest.size), places), (n_rows, n_rows)), n_rows)


def read_graph(graph: Any, n_rows: int) -> Any:
    """A matrix of edge weights, made symmetric. An edge given both ways keeps the larger."""
    edges = sparse.csr_array(read_table(graph), dtype=np.float64, copy=True)
    if edges.shape != (n_rows, n_rows):
        raise DataError(f"The graph has shape {edges.shape}, but X has {n_rows} rows.")
    if not (np.isfinite(edges.data) & (edges.data >= 0)).all():
        raise DataError(
            "The graph must hold finite edge weights that aren't negative: pass the adjacency "
            "matrix, not its Laplacian."
        )
    upper = sparse.triu(edges.maximum(edges.T), k=1, format="csr")
    upper.eliminate_zeros()
    return upper + upper.T

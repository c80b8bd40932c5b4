"""A few quantiles of each column, from which rows like the training rows can be made up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.data.tables.blurring import blur
from mgbdt.data.tables.column import Column
from mgbdt.types import HostArray

_TAIL = np.array([0, 0.001, 0.003, 0.01, 0.03])
EDGES = np.concatenate([_TAIL, np.linspace(0, 1, 16)[1:-1], 1 - _TAIL[::-1]])
SHARES = np.diff(EDGES)
"""The share of rows that each quantile stands for. The tails are finer, to catch rare values."""
_MIDDLES = EDGES[:-1] + SHARES / 2

_MAX_ROWS, _MAX_CELLS = 4096, 2**24


def sampled_rows(n_rows: int, n_columns: int) -> HostArray | slice:
    count = min(_MAX_ROWS, max(256, _MAX_CELLS // n_columns))
    if n_rows <= count:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))


def find_quantiles(matrix: HostArray, columns: Sequence[Column] = ()) -> HostArray:
    """Shape (quantiles, columns). Missing values sort last, so they have their share too.

    A value that few rows hold is blurred. Features that a table layer adds have no `columns`.
    """
    ordered = np.sort(matrix, axis=0)
    quantiles: HostArray = ordered[(_MIDDLES * len(matrix)).astype(np.intp)]
    for at in range(matrix.shape[1]):
        quantiles[:, at] = blur(quantiles[:, at], ordered[:, at], *columns[at : at + 1])
    return quantiles


def values_at(quantiles: HostArray, is_categorical: HostArray, shares: HostArray) -> HostArray:
    """Each column's value above each of `shares` of the rows: shape (shares, columns).

    Codes go by frequency, so those between two quantiles are about equally common.
    """
    places = np.interp(shares, _MIDDLES, np.arange(len(_MIDDLES)))
    low, high, nearest = (
        quantiles[way(places).astype(int)] for way in (np.floor, np.ceil, np.rint)
    )
    values = low + (places % 1)[:, None] * (high.astype(np.float64) - low)
    values = np.where(is_categorical, np.rint(values), values)
    return np.asarray(np.where(np.isnan(values), nearest, values), np.float32)


def check_rows(saved: Any, shape: tuple[int, int], columns: Sequence[Column], what: str) -> None:
    """Raise `ValueError` unless an array from a file has rows that `Schema.read` could give."""
    if not isinstance(saved, np.ndarray) or (saved.shape, saved.dtype) != (shape, np.float32):
        raise ValueError(f"the {what} don't match the columns")
    for values, column in zip(saved.T, columns, strict=False):
        if column.is_categorical and ((values < 0) | (values >= len(column.levels))).any():
            raise ValueError(f"the {what} of {column.name!r} hold an unknown category")

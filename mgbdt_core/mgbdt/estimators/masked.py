"""What the imputer and the autoencoder share: they fill and judge the cells of a user's table.

The models that predict a cell from the rest of its row come from their task's `learners`.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.filling import write_cells
from mgbdt.data.reconstruction import Reconstruction
from mgbdt.data.tables import Schema
from mgbdt.data.tables.sources import read_table
from mgbdt.interfaces import Value
from mgbdt.runtime import Key, parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.types import HostArray, State

CHUNK_ROWS = 512
THRESHOLD = 4.0
"""By default, a cell is blamed if it misses its prediction by this many usual errors."""


class FillsCells(Protocol):
    """Predicts missing values. It takes and gives rows as `Schema.read` does."""

    coding: Reconstruction
    unfilled: HostArray
    """Which columns it has no value for."""

    def fill(self, matrix: HostArray, wanted: HostArray) -> HostArray:
        """A value for each of the `wanted` cells that can have one, and NaN elsewhere."""

    def expect(self, matrix: HostArray) -> HostArray:
        """Every cell's encoded prediction when that cell is hidden."""

    def state(self) -> State: ...


class ScoresRows(Protocol):
    """Finds anomalies. It takes rows as `map_rows` gives them."""

    filler: FillsCells

    def scores(self, cells: HostArray) -> HostArray:
        """What `score_samples` returns."""

    def blame(self, cells: HostArray, threshold: float) -> tuple[HostArray, HostArray]:
        """The `cells` and the `deviations` of a `Blame`."""

    def export(self, table: Any) -> Value:
        """Write `scores` into an ONNX graph, as a column."""

    def state(self) -> State: ...


class Blame(NamedTuple):
    """What `MGBDTAutoencoder.blame` finds.

    Attributes
    ----------
    cells : ndarray of bool, of shape (rows, n_features_in_)
        The cells that don't fit their rows.
    deviations : ndarray of shape (rows, n_features_in_)
        Each cell's distance from its prediction, in units of its column's usual error.
    expected : table
        A table like X, with the expected value in each of `cells`.
    """

    cells: HostArray
    deviations: HostArray
    expected: Any


def impute(filler: FillsCells, X: Any, n_jobs: int | None, selects: bool = False) -> Any:
    """X with its missing values filled. If `selects`, it keeps only the training columns."""

    def fill(cells: HostArray) -> HostArray:
        missing = np.isnan(cells)
        return np.stack([filler.fill(filler.coding.unmarked(cells), missing), missing], axis=1)

    schema = filler.coding.one_hot.schema
    values, missing = map_rows(schema, X, fill, n_jobs).swapaxes(0, 1)
    if len(left := np.flatnonzero(missing.any(axis=0) & filler.unfilled)):
        names = ", ".join(repr(schema.columns[at].name) for at in left)
        warnings.warn(
            f"The missing values in {names} are not filled: training saw no value there, or none "
            "that recurs.",
            stacklevel=3,
        )
    return write_cells(schema, read_table(X), values, selects)


def blame(detector: ScoresRows, X: Any, threshold: float, n_jobs: int | None) -> Blame:
    def search(cells: HostArray) -> HostArray:
        blamed, deviations = detector.blame(cells, threshold)
        values = detector.filler.fill(coding.unmarked(np.where(blamed, np.nan, cells)), blamed)
        return np.stack([blamed, deviations, values], axis=1)

    coding = detector.filler.coding
    blamed, deviations, values = map_rows(coding.one_hot.schema, X, search, n_jobs).swapaxes(0, 1)
    return Blame(blamed > 0, deviations, write_cells(coding.one_hot.schema, read_table(X), values))


def map_rows(
    schema: Schema, X: Any, function: Callable[[HostArray], HostArray], n_jobs: int | None
) -> HostArray:
    """Read X once, with its unseen categories marked, and apply `function` a chunk at a time."""
    with thread_budget(n_jobs), serial_blas:
        blocks = schema.read_blocks(read_table(X), marks_unseen=True)
        return np.concatenate([in_chunks(function, block) for block in blocks])


def in_chunks(function: Callable[[HostArray], HostArray], rows: HostArray) -> HostArray:
    chunks = np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
    return np.concatenate(parallel_map(function, chunks))


def sample_rows(rows: Examples, most: int, key: Key) -> HostArray:
    """The numbers of at most so many rows, drawn by weight without replacement."""
    counted = np.flatnonzero(rows.is_counted)
    waits = key.generator().exponential(size=len(counted))
    waits /= 1 if rows.weights is None else rows.weights[counted]
    return counted[np.sort(waits.argsort()[:most])]


def distinct_rows(matrix: HostArray) -> HostArray:
    """The number of the first of each set of identical rows."""
    return np.sort(np.unique(np.nan_to_num(matrix, nan=np.inf), axis=0, return_index=True)[1])

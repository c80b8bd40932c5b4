"""One view of every accepted table: arrays, lists, records, sparse matrices and frames."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from mgbdt.data.tables.cells import Cells, cells_of
from mgbdt.data.tables.frames import as_frame, series_cells
from mgbdt.data.tables.magnitudes import exceeds_float64
from mgbdt.errors import DataError, TooLargeError
from mgbdt.runtime.device import to_host
from mgbdt.types import HostArray

MAX_SPARSE_CELLS = 500_000_000


@dataclass(frozen=True)
class ArrayTable:
    """Columns without names."""

    array: HostArray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def numbers(self) -> HostArray | None:
        """The whole table, if it can be read as one numeric block."""
        array = self.array
        if array.dtype.kind not in "biuf":
            return None
        if not isinstance(array, np.ma.MaskedArray):
            return array
        if array.dtype.kind in "iu" and exceeds_float64(array.filled(0)):
            return None
        return np.where(np.ma.getmaskarray(array), np.nan, array.data)

    def cells(self, position: int, name: str) -> Cells:
        return cells_of(self.array[:, position], name)

    def take(self, rows: HostArray | slice) -> "ArrayTable":
        return ArrayTable(self.array[rows])


@dataclass(frozen=True)
class FrameTable:
    """A data frame of any library."""

    frame: nw.DataFrame[Any]
    labels: list[Any]
    """The columns in use, in order. pandas' labels need not be strings."""

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.frame), len(self.labels)

    def numbers(self) -> HostArray | None:
        """The whole table, if it can be read as one numeric block."""
        frame = self.frame
        if frame.columns != self.labels:
            position = {label: j for j, label in enumerate(frame.columns)}
            frame = frame[:, [position[label] for label in self.labels]]
        dtypes = frame.schema.dtypes()
        has_integers = any(dtype.is_integer() for dtype in dtypes)
        if not all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
            return None
        if any(dtype in (nw.Int128, nw.UInt128) for dtype in set(dtypes)):
            return None
        if frame.head(1).to_numpy().dtype == object:  # as pandas' nullable types would be
            return None
        array = frame.to_numpy()
        if array.dtype == object or (has_integers and exceeds_float64(array)):
            return None
        return array

    def cells(self, position: int, name: str) -> Cells:
        return series_cells(self.frame.get_column(self.labels[position]), name)

    def take(self, rows: HostArray | slice) -> "FrameTable":
        if isinstance(rows, slice) and rows.indices(len(self.frame)) == (0, len(self.frame), 1):
            return self
        return FrameTable(self.frame[rows], self.labels)

    def select(self, labels: list[Any]) -> "FrameTable":
        return FrameTable(self.frame, labels)

    def as_record(self) -> "RecordTable | FrameTable":
        """Its only row, which is far quicker to read than its columns."""
        frame = self.frame
        is_pandas = frame.implementation.is_pandas()  # Its own rows() takes each column in turn.
        if not is_pandas and any(
            getattr(each, "time_zone", None) for each in frame.schema.dtypes()
        ):
            return self  # Their rows need a database of zones, even for UTC.
        values = _first_row(frame.to_native()) if is_pandas else frame.rows()[0]
        return RecordTable([_record(frame.columns, values)], self.labels)


@dataclass(frozen=True)
class RecordTable:
    """A dict for each row. A key that only some rows have is a gap in the others."""

    records: list[Mapping[Any, Any]]
    labels: list[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.records), len(self.labels)

    def numbers(self) -> None:
        return None

    def cells(self, position: int, name: str) -> Cells:
        values = (record.get(self.labels[position]) for record in self.records)
        return cells_of(np.fromiter(values, object, len(self.records)), name)

    def take(self, rows: HostArray | slice) -> "RecordTable":
        taken = self.records[rows] if isinstance(rows, slice) else [self.records[at] for at in rows]
        return RecordTable(taken, self.labels)

    def select(self, labels: list[Any]) -> "RecordTable":
        return RecordTable(self.records, labels)


@dataclass(frozen=True)
class SparseTable:
    """Only the rows that are taken become dense."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.matrix.shape)

    def take(self, rows: HostArray | slice) -> ArrayTable:
        return ArrayTable(self.matrix[rows].toarray())


Table: TypeAlias = ArrayTable | FrameTable | RecordTable


def open_table(X: Any) -> Table | SparseTable:
    """Any accepted table, which may have no rows."""
    table: FrameTable | RecordTable
    if (records := _as_records(X)) is not None:
        table = RecordTable(records, list(dict.fromkeys(chain.from_iterable(records))))
    elif (frame := as_frame(X)) is not None:
        table = FrameTable(frame, list(frame.columns))
    elif is_sparse(X):
        return _sparse_table(X)
    else:
        array = _as_array(X)
        _check_shape((0, 0) if array.shape == (0,) else array.shape, X)
        return ArrayTable(array if array.ndim == 2 else array.reshape(0, 0))
    if len(set(names := list(map(str, table.labels)))) < len(names):
        repeated = [name for name, n in Counter(names).items() if n > 1]
        raise DataError(f"Columns match by name, so rename the duplicates: {repeated}.")
    return table


def read_table(X: Any) -> Any:
    """Tables are read on the host, so a GPU array is copied there."""
    return to_host(X) if hasattr(X, "__cuda_array_interface__") else X


def is_sparse(X: Any) -> bool:
    """Whether X is one of SciPy's sparse matrices, which can't exist until SciPy is imported."""
    return "scipy.sparse" in sys.modules and bool(import_module("scipy.sparse").issparse(X))


def lone_row(X: Any, labels: list[Any]) -> RecordTable | None:
    """X as a record, if it is a pandas frame of one row with just these columns.

    Opening such a frame would take longer than reading it.
    """
    is_pandas = type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None)
    if is_pandas and len(X) == 1 and X.columns.tolist() == labels:
        return RecordTable([_record(labels, _first_row(X))], labels)
    return None


def _first_row(frame: Any) -> Any:
    row = frame.iloc[0]
    # A row of numbers gets one type, which would round large integers.
    return (row if row.dtype == object else frame.to_numpy(object)[0]).tolist()


def _record(labels: list[Any], values: Any) -> dict[Any, Any]:
    return {
        label: each.item() if isinstance(each, np.number) and each.dtype.kind != "m" else each
        for label, each in zip(labels, values, strict=True)
    }


def require_cells(shape: tuple[int, ...]) -> None:
    """Refuse to learn from a table without rows or without columns."""
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise DataError(
                f"Found a table with 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )


def count_rows(X: Any) -> int:
    """The number of rows of any accepted table."""
    X = _as_records(X) or X
    if (frame := as_frame(X)) is not None:
        return len(frame)
    shape = X.shape if is_sparse(X) else _as_array(X).shape
    if not shape:
        _check_shape(shape, X)
    return int(shape[0])


def take_rows(X: Any, indices: ArrayLike | slice) -> Any:
    """The rows at some positions, in a slice or under a mask, as a table of the same kind."""
    rows: Any = indices
    X = _as_records(X) or X
    if not isinstance(rows, slice):
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
    if (frame := as_frame(X)) is not None:
        return frame[rows if isinstance(rows, slice) else np.arange(len(frame))[rows]].to_native()
    if isinstance(X, list | tuple):
        return [X[row] for row in np.arange(len(X))[rows]]
    return (X.tocsr() if is_sparse(X) else _as_array(X))[rows]


def _as_records(X: Any) -> list[Mapping[Any, Any]] | None:
    """X as records, if it is a list of dicts, one dict, or a dict of whole columns."""
    if isinstance(X, list | tuple):
        return list(X) if X and all(isinstance(row, Mapping) for row in X) else None
    if not isinstance(X, Mapping) or is_sparse(X):
        return None
    if not X or any(
        isinstance(value, str | int | float) or np.ndim(value) == 0 for value in X.values()
    ):
        return [X]
    if len(set(map(len, X.values()))) > 1:
        raise DataError("X is a dict of columns, but they have different lengths.")
    return [dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)]


def _as_array(X: Any) -> HostArray:
    if isinstance(X, np.ma.MaskedArray):
        return X
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise DataError(f"Every row of X must have the same number of cells: {error}") from None
    # NumPy gives a list one type, which would turn its numbers into text or round its integers.
    code = array.dtype.kind
    if isinstance(X, list | tuple) and (code in "USMm" or (code == "f" and exceeds_float64(array))):
        return np.array(X, dtype=object)
    return array


def _sparse_table(X: Any) -> SparseTable:
    _check_shape(X.shape, X)
    if np.prod(X.shape, dtype=np.float64) > MAX_SPARSE_CELLS:
        raise TooLargeError(
            f"A sparse matrix is read as a dense one, and shape {X.shape} is over the limit of "
            f"{MAX_SPARSE_CELLS:,} cells. Reduce its columns first, for example with TruncatedSVD, "
            "or pass categories as they are rather than one-hot."
        )
    return SparseTable(X.tocsr())


def _check_shape(shape: tuple[int, ...], X: Any) -> None:
    if len(shape) == 1:
        raise DataError(
            f"Expected a 2D table, got a 1D {type(X).__name__} of length {shape[0]}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if len(shape) != 2:
        got = f"an array of shape {shape}" if shape else f"a {type(X).__name__}"
        raise DataError(f"Expected a 2D table such as a data frame or an array, got {got}.")

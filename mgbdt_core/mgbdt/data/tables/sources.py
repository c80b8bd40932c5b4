"""`Table`: one view of arrays, lists, records, sparse matrices and data frames."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from mgbdt.data.tables.cells import Cells, cells_of
from mgbdt.data.tables.frames import FEW_ROWS, as_frame, ordered_categories, series_cells
from mgbdt.data.tables.magnitudes import exceeds_float64
from mgbdt.errors import DataError, TooLargeError
from mgbdt.runtime.device import to_host
from mgbdt.types import HostArray

MAX_SPARSE_CELLS = 500_000_000
Container: TypeAlias = Literal[
    "numbers", "objects", "records", "pandas", "polars", "pyarrow", "modin", "cudf"
]
"""What a table came as: an array of numbers or objects, dicts, or some library's frame."""


@dataclass(frozen=True)
class Table:
    """A user's table, whatever it came as. `cells` gives one of its columns."""

    data: Any
    """A Narwhals frame, a sparse matrix or an array. Records become an array of objects."""
    container: Container
    labels: list[Any] | None = None
    """The columns in use, in order. An array has none, and pandas' need not be strings."""
    histories: tuple[Any, ...] = ()
    """For each related table, the `History` of these rows."""

    @property
    def is_frame(self) -> bool:
        """Whether `data` is a frame. It may have other columns than those in use."""
        return self.container not in ("numbers", "objects", "records")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.data.shape if self.labels is None else (len(self.data), len(self.labels))

    @property
    def names(self) -> list[str]:
        """The columns' names. Those of an array are x0, x1 and so on."""
        return list(map(self._name, range(self.shape[1])))

    def cells(self, position: int) -> Cells:
        """The values of one column."""
        if self.is_frame:
            return series_cells(self._series(position), self._name(position))
        if is_sparse(self.data):
            return cells_of(self.data[:, [position]].toarray()[:, 0], self._name(position))
        return cells_of(self.data[:, position], self._name(position))

    def quick_cells(self, position: int) -> Cells:
        """As `cells`, for a caller that needs the values and not their declared type.

        A short column of pandas goes straight to NumPy, which is several times quicker.
        """
        if self.container == "pandas" and self.labels and len(self.data) <= FEW_ROWS:
            series = self.data.to_native()[self.labels[position]]
            if not hasattr(series.dtype, "tz"):
                kind = None if isinstance(series.dtype, np.dtype) else object
                return cells_of(series.to_numpy(kind), self._name(position))
        return self.cells(position)

    def order(self, position: int) -> Cells:
        """A column's categories from lowest to highest, if its type has an order."""
        found = ordered_categories(self._series(position)) if self.is_frame else np.empty(0)
        return cells_of(found, self._name(position))

    def numbers(self) -> HostArray | None:
        """The whole table, if it can be read as one block of numbers."""
        if self.is_frame:
            return _frame_numbers(self.data, self.labels or [])
        array: HostArray = self.data
        if self.container != "numbers":
            return None
        if not isinstance(array, np.ma.MaskedArray):
            return array
        if array.dtype.kind in "iu" and exceeds_float64(array.filled(0)):
            return None
        return np.where(np.ma.getmaskarray(array), np.nan, array.data)

    def take(self, rows: HostArray | slice | None = None) -> "Table":
        """Some rows, or all. Those of a sparse matrix are made dense."""
        data = self.data if rows is None else self.data[rows]
        if self.labels is None and is_sparse(data):
            data = data.toarray()
        if rows is None or not self.histories:
            return self if data is self.data else replace(self, data=data)
        return replace(self, data=data, histories=tuple(x.take(rows) for x in self.histories))

    def select(self, positions: list[int]) -> "Table":
        """Some columns of a table that has labels."""
        assert self.labels is not None
        data = self.data if self.is_frame else self.data.take(positions, axis=1)
        return replace(self, data=data, labels=[self.labels[at] for at in positions])

    def _name(self, position: int) -> str:
        return f"x{position}" if self.labels is None else str(self.labels[position])

    def _series(self, position: int) -> Any:
        assert self.labels is not None
        return self.data.get_column(self.labels[position])


def open_table(X: Any, wanted: Sequence[str] | None = None) -> Table:
    """Any accepted table, even an empty one. Records with all `wanted` keys keep only those."""
    if isinstance(X, Table):
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":  # The quickest way in.
        return Table(X, "numbers")
    if (records := as_records(X)) is not None:
        keys = dict.fromkeys(chain.from_iterable(records))
        labels = list(wanted if wanted and all(map(keys.__contains__, wanted)) else keys)
        values = np.fromiter(chain.from_iterable(map(row.get, labels) for row in records), object)
        table = Table(values.reshape(len(records), len(labels)), "records", labels)
    elif (frame := as_frame(X)) is not None:
        library: Any = frame.implementation.value
        table = Table(frame, library, list(frame.columns))
    else:
        array = _as_sparse(X) if is_sparse(X) else _as_array(X)
        array = array.reshape(0, 0) if array.shape == (0,) else array
        _check_shape(array.shape, X)
        return Table(array, "numbers" if array.dtype.kind in "biuf" else "objects")
    if len(set(names := list(map(str, table.labels or ())))) < len(names):
        repeated = [name for name, n in Counter(names).items() if n > 1]
        raise DataError(f"Columns match by name, so rename the duplicates: {repeated}.")
    return table


def open_rows(X: Any, wanted: Sequence[str] | None) -> Table:
    """As `open_table`, but a frame of one row becomes plain values, which are read far sooner."""
    is_pandas = type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None)
    labels = X.columns.tolist() if is_pandas and len(X) == 1 else []
    if labels and (tuple(labels) == wanted or len(set(map(str, labels))) == len(labels)):
        row = X.iloc[0]
        # A row of numbers gets one type, which would round large integers.
        values = (row if row.dtype == object else X.to_numpy(object)[0]).tolist()
    else:
        table = open_table(X, wanted)
        if table.container not in ("polars", "pyarrow") or len(table.data) != 1:
            return table
        if any(getattr(each, "time_zone", None) for each in table.data.schema.dtypes()):
            return table  # Their rows need a database of zones, even for UTC.
        labels, values = table.data.columns, table.data.rows()[0]
    plain = [v.item() if isinstance(v, np.number) and v.dtype.kind != "m" else v for v in values]
    return Table(np.fromiter(plain, object, len(plain))[None], "objects", labels)


def _frame_numbers(frame: nw.DataFrame[Any], labels: list[Any]) -> HostArray | None:
    if frame.columns != labels:
        position = {label: at for at, label in enumerate(frame.columns)}
        frame = frame[:, [position[label] for label in labels]]
    dtypes = set(frame.schema.dtypes())
    integers = {dtype for dtype in dtypes if dtype.is_integer()}
    if not all(dtype.is_float() for dtype in dtypes - integers):
        return None
    if any(dtype in (nw.Int128, nw.UInt128) for dtype in integers):
        return None
    if frame.head(1).to_numpy().dtype == object:  # As pandas' nullable types would be.
        return None
    array = frame.to_numpy()
    return None if array.dtype == object or (integers and exceeds_float64(array)) else array


def read_table(X: Any) -> Any:
    """Tables are read on the host, so a GPU array is copied there."""
    return to_host(X) if hasattr(X, "__cuda_array_interface__") else X


def is_sparse(X: Any) -> bool:
    """Whether X is one of SciPy's sparse matrices, which can't exist until SciPy is imported."""
    if isinstance(X, np.ndarray) or type(X) is dict or "scipy.sparse" not in sys.modules:
        return False
    return bool(import_module("scipy.sparse").issparse(X))


def require_cells(shape: tuple[int, ...]) -> None:
    """Refuse to learn from a table without rows or without columns."""
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise DataError(
                f"Found a table with 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )


def count_rows(X: Any) -> int:
    """The number of rows of any accepted table."""
    X = as_records(X) or X
    if (frame := as_frame(X)) is not None:
        return len(frame)
    shape = X.shape if is_sparse(X) else _as_array(X).shape
    if not shape:
        _check_shape(shape, X)
    return int(shape[0])


def take_rows(X: Any, indices: ArrayLike | slice) -> Any:
    """The rows at some positions, in a slice or under a mask, as a table of the same kind."""
    rows: Any = indices
    X = as_records(X) or X
    if not isinstance(rows, slice):
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
    if (frame := as_frame(X)) is not None:
        return frame[rows if isinstance(rows, slice) else np.arange(len(frame))[rows]].to_native()
    if isinstance(X, list | tuple):
        return [X[row] for row in np.arange(len(X))[rows]]
    return (X.tocsr() if is_sparse(X) else _as_array(X))[rows]


def as_records(X: Any) -> list[Mapping[Any, Any]] | None:
    """X as records, if it is a list of dicts, one dict, or a dict of whole columns."""
    if isinstance(X, list | tuple):
        return list(X) if X and all(isinstance(row, Mapping) for row in X) else None
    if not isinstance(X, Mapping) or is_sparse(X):  # A DOK matrix is a dict.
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


def _as_sparse(X: Any) -> Any:
    _check_shape(X.shape, X)
    if np.prod(X.shape, dtype=np.float64) > MAX_SPARSE_CELLS:
        raise TooLargeError(
            f"A sparse matrix is read as a dense one, and shape {X.shape} is over the limit of "
            f"{MAX_SPARSE_CELLS:,} cells. Reduce its columns first, for example with TruncatedSVD, "
            "or pass categories as they are rather than one-hot."
        )
    return X.tocsr()


def _check_shape(shape: tuple[int, ...], X: Any) -> None:
    if len(shape) == 1:
        raise DataError(
            f"Expected a 2D table, got a 1D {type(X).__name__} of length {shape[0]}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if len(shape) != 2:
        got = f"an array of shape {shape}" if shape else f"a {type(X).__name__}"
        raise DataError(f"Expected a 2D table such as a data frame or an array, got {got}.")

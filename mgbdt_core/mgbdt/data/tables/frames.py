"""Columns out of, and back into, pandas, Polars and Arrow frames."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from mgbdt.data.tables.cells import Cells, cells_of, places_of
from mgbdt.data.tables.dates import fixed_zone
from mgbdt.data.tables.magnitudes import exceeds_float64
from mgbdt.errors import DataError
from mgbdt.types import HostArray

FEW_ROWS = 256
"""Past this many, pandas numbers a column's strings faster than a dict does."""


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X as an eager frame, or None if it is no frame."""
    if isinstance(X, np.ndarray | list | tuple):
        return None
    try:
        frame = nw.from_native(X, pass_through=True)
    except DuplicateError as error:
        raise DataError(f"Columns match by name, so rename the duplicates. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    if isinstance(frame, nw.DataFrame):
        return frame
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema"):
        return nw.from_arrow(X, backend="pyarrow")
    return None


def series_cells(series: nw.Series[Any], name: str) -> Cells:
    dtype = series.dtype
    is_declared = isinstance(dtype, nw.Categorical | nw.Enum)
    is_long = len(series) > FEW_ROWS and series.implementation.is_pandas()
    if is_long and (is_declared or dtype == nw.String):
        with suppress(TypeError):  # A cell holds a list, which is refused by name below.
            numbers, distinct = series.to_native().factorize()
            cells = cells_of(np.asarray(distinct), name).at(numbers)
            return replace(cells, declared_categorical=is_declared)
    if dtype == nw.String and series.implementation.is_pyarrow():
        series = series.cast(nw.String)  # Arrow can't filter its string views
    places = None
    # With its nulls taken out first, an integer column isn't turned into floats.
    if series.null_count():
        places = places_of(~series.is_null().to_numpy().astype(bool))
        series = series.drop_nulls()
    if len(series) == 0:
        values = np.empty(0)
    elif dtype.is_decimal() or dtype in (nw.Int128, nw.UInt128):
        values = series.cast(nw.Float64).to_numpy()
        if exceeds_float64(values):
            values = np.array(series.to_list(), dtype=object)
    else:
        values = series.to_numpy()  # Times with a zone come in UTC.
    cells = cells_of(values, name).at(places)
    if isinstance(dtype, nw.Datetime):
        # Narwhals gives only the name of pandas' zone, and an offset may be named anything.
        zone = getattr(getattr(series.to_native(), "dtype", None), "tz", None)
        cells = replace(cells, time_zone=fixed_zone(zone) or dtype.time_zone)
    return replace(cells, declared_categorical=is_declared)


def ordered_categories(series: nw.Series[Any]) -> HostArray:
    """The categories of an ordered type, from lowest to highest. Other types have none."""
    categories: Sequence[Any] = ()
    if isinstance(dtype := series.dtype, nw.Enum):  # As pandas' ordered categories are too.
        categories = dtype.categories
    elif series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        categories = series.to_native().combine_chunks().dictionary.to_pylist()
    return np.fromiter(categories, object)


def build_frame(
    library: Any, labels: Sequence[Any], columns: list[HostArray], zones: list[str | None]
) -> Any:
    """A frame of `library`. The times in a column that has a zone are given in UTC."""
    restored = []
    for label, values, zone in zip(labels, columns, zones, strict=True):
        series = nw.new_series(
            label, values.tolist() if values.dtype == object else values, backend=library
        )
        if zone:
            series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        elif values.dtype.kind == "f" and library != "pandas":
            series = series.fill_nan(None)
        restored.append(series.to_frame())
    # nw.from_dict would drop pandas' time zones.
    return nw.concat(restored, how="horizontal").to_native()

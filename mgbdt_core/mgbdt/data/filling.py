"""Write values into some cells of a user's table, in each column's own type."""

import datetime as dt
from collections.abc import Mapping
from decimal import Decimal
from operator import itemgetter
from typing import Any

import narwhals as nw
import numpy as np

from mgbdt.data.tables import Column, Schema
from mgbdt.data.tables.categories import LevelIndex
from mgbdt.data.tables.cells import Cells, cells_of
from mgbdt.data.tables.frames import ordered_categories
from mgbdt.data.tables.sources import as_records, is_sparse
from mgbdt.types import HostArray

_DAY = 86_400


def write_cells(schema: Schema, X: Any, values: HostArray, selects: bool = False) -> Any:
    """A copy of X with `values`, which are as `Schema.read` gives them, wherever they aren't NaN.

    No other cell is read back from numbers, so each stays exactly as it was. If `selects`, a
    table with names keeps only the schema's columns, in its order.
    """
    table, values, changes = schema.aligned(X).take(), values.astype(np.float32), {}
    for at in np.flatnonzero(~np.isnan(values).all(axis=0)).tolist():
        column, rows = schema.columns[at], np.flatnonzero(~np.isnan(values[:, at]))
        cells = table.cells(at)
        own = _own_values(column, schema.quantiles[:, at], values[rows, at], cells)
        changes[at] = rows, own

    labels = table.labels or []
    if table.is_frame:
        frame = table.data[:, [table.data.columns.index(label) for label in labels]]
        frame = frame if selects else table.data
        for at, (rows, own) in changes.items():
            series = frame.get_column(labels[at])
            frame = frame.with_columns(_scatter(series, rows, own, schema.columns[at]))
        return frame.clone().to_native()
    if table.container == "records":
        return _write_records(X, labels, changes, selects)
    array = _write_array(table.data, changes)
    return type(X)(array) if is_sparse(X) else array


def _own_values(column: Column, quantiles: HostArray, values: HostArray, cells: Cells) -> list[Any]:
    """Python values for a column, written as its `cells` are."""
    restored, usual = column.restore(values), column.restore(quantiles[~np.isnan(quantiles)])
    if restored.dtype.kind in "Mm" and not column.is_categorical:
        restored = _round_times(restored, usual)
    own: list[Any] = restored.tolist()
    if column.time_zone and column.kind == "datetime":
        own = [moment.replace(tzinfo=dt.UTC) for moment in own]
    if restored.dtype.kind == "f":
        is_open = cells.kind in ("text", "empty")
        if cells.values.dtype.kind in "iu" or (is_open and len(usual) and not (usual % 1).any()):
            own = list(map(round, own))
    if cells.kind != "text":
        return own
    if column.is_categorical or column.kind == "boolean":
        codes = column.read(Cells("text", cells.values)).tolist()
        spelt = dict(zip(codes, cells.values.tolist(), strict=True))
        wanted = np.rint(values).tolist()
        return [spelt.get(c, _text(v, column)) for c, v in zip(wanted, own, strict=True)]
    return [_text(value, column) for value in own]


def _round_times(times: HostArray, usual: HostArray) -> HostArray:
    """Whole days if training had only those, and else whole seconds unless it spanned few."""
    zero = np.zeros((), times.dtype)
    seconds = (usual - zero) / np.timedelta64(1, "s")
    if len(seconds) == 0 or 0 < np.ptp(seconds) < 1000:
        return times
    # float32 keeps about a ten-millionth of a column's range.
    is_daily = np.abs((seconds + _DAY / 2) % _DAY - _DAY / 2).max() <= 1e-6 * np.ptp(seconds)
    step = np.timedelta64(_DAY if is_daily else 1, "s").astype("m8[us]")
    rounded: HostArray = zero + (times - zero + step // 2) // step * step
    return rounded


def _text(value: Any, column: Column) -> str:
    if isinstance(value, dt.date) and column.day_first is not None:
        time = " %H:%M:%S%z" if isinstance(value, dt.datetime) else ""
        return value.strftime(("%d/%m/%Y" if column.day_first else "%m/%d/%Y") + time)
    if isinstance(value, float) and not column.is_categorical:
        # A column that is read as its distance from an offset has more digits than float32.
        return f"{value:.{15 if column.scale.offset else 7}g}"
    return str(value)


def _write_array(array: HostArray, changes: dict[int, tuple[HostArray, list[Any]]]) -> HostArray:
    holds_text = any(isinstance(own[0], str) for _, own in changes.values())
    array = array.astype(object if holds_text else array.dtype)
    for at, (rows, own) in changes.items():
        array[rows, at] = own
    return array


def _write_records(
    X: Any, labels: list[Any], changes: dict[int, tuple[HostArray, list[Any]]], selects: bool
) -> Any:
    given = as_records(X) or []
    records = [
        {label: record.get(label) for label in labels} if selects else dict(record)
        for record in given
    ]
    for at, (rows, own) in changes.items():
        for row, value in zip(rows.tolist(), own, strict=True):
            records[row][labels[at]] = value
    if not isinstance(X, Mapping):
        return records
    if given[0] is X:
        return records[0]
    return {label: [record[label] for record in records] for label in records[0]}


def _scatter(series: Any, rows: HostArray, own: list[Any], column: Column) -> Any:
    """The series with `own` in `rows`. A series that is all missing takes their type."""
    library, order = series.implementation, _full_order(series, column)
    if library.is_pandas_like():
        native = series.to_native().cat.set_categories(order) if order else series.to_native()
        return nw.from_native(_scatter_pandas(native, rows, own, column), series_only=True)
    if order and library.is_polars():
        series = series.cast(nw.String).cast(nw.Enum(order))
    places = np.zeros(len(series), np.intp)
    places[rows] = np.arange(len(rows))
    is_kept = nw.new_series("", ~np.isin(np.arange(len(series)), rows), backend=library)
    new = nw.new_series(series.name, own, backend=library)[places]
    if series.null_count() == len(series) and series.dtype.is_numeric() > new.dtype.is_numeric():
        series = series.cast(new.dtype)
    if library.is_polars():
        old, new = series.to_native(), new.to_native()
        old = old.cast(new.dtype) if series.dtype == nw.Unknown else old
        changed = old.zip_with(is_kept.to_native(), new.cast(old.dtype))
    else:
        changed = _choose_arrow(is_kept.to_native(), series.to_native(), new.to_native(), order)
    return nw.from_native(changed, series_only=True).alias(series.name)


def _full_order(series: Any, column: Column) -> list[Any]:
    """An ordered series' categories, with any that it lacks put in as training had them."""
    if not len(own := ordered_categories(series)):
        return []
    places = LevelIndex(column.order, column.salt).codes(cells_of(own, column.name))
    spelled = dict(zip(column.levels, column.restore(np.arange(len(column.levels))), strict=True))
    had = set(places.tolist())
    lacked = [
        (place, spelled[level])
        for place, level in enumerate(column.order)
        if level in spelled and place not in had
    ]
    # A category that training didn't have stays after the one that it follows.
    places = np.where(places < 0, np.maximum.accumulate(places), places)
    pairs = [*zip(places, own, strict=True), *lacked]
    return [value for _, value in (sorted(pairs, key=itemgetter(0)) if lacked else pairs)]


def _choose_arrow(is_kept: Any, old: Any, new: Any, order: list[Any]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = new.type if pa.types.is_null(old.type) else old.type
    is_coded = pa.types.is_dictionary(kind)
    plain = kind.value_type if is_coded else pa.string() if pa.types.is_string_view(kind) else kind
    chosen = pc.if_else(is_kept, old.cast(plain), new.cast(plain, safe=False))
    if order:
        levels = pa.array(order).cast(plain)
        codes = pc.index_in(chosen, levels).combine_chunks().cast(kind.index_type)
        return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels, ordered=True)])
    return (chosen.dictionary_encode() if is_coded else chosen).cast(kind)


def _scatter_pandas(series: Any, rows: HostArray, own: list[Any], column: Column) -> Any:
    import pandas as pd

    new = pd.Series(own)
    if isinstance(series.dtype, pd.CategoricalDtype):
        # A level such as an interval was learned by its text, so match them by their codes.
        categories = series.cat.categories
        had, wanted = (
            column.read(cells_of(np.asarray(each, object), column.name)).tolist()
            for each in (categories, new)
        )
        spelt = dict(zip(had, categories, strict=True))
        new = pd.Series([spelt.get(code, value) for code, value in zip(wanted, own, strict=True)])
        series = series.cat.add_categories(new[~new.isin(categories)].unique())
    elif series.isna().all() and series.dtype.kind == "f" and new.dtype.kind not in "fi":
        series = pd.Series(
            None, series.index, new.dtype if new.dtype != bool else object, series.name
        )
    elif series.dtype == object:
        if isinstance(like := next(iter(series.dropna()), None), Decimal):
            own = [Decimal(value).quantize(like) for value in own]
        new = pd.Series(own, dtype=object)
    series = series.copy()
    series.iloc[rows] = new.astype(series.dtype).array
    return series

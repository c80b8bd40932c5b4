"""Open the table that a command names."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from mgbdt.cli.csv_files import read_csv
from mgbdt.cli.table import TableFile
from mgbdt.errors import DataError

PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = ".xlsx .xls .ods .json .jsonl .feather .arrow .zip .mgbdt".split()  # noqa: SIM905


def read_table(
    options: Namespace, categories: Sequence[Any] = (), may_be_empty: bool = False
) -> TableFile:
    """Read a CSV or Parquet file, or raise a `DataError` that names it and the cause.

    `categories` are those of the model that the table is for. None of them marks a row of totals.
    """
    path: Path = options.table
    try:
        if not path.is_file():
            raise DataError("there is no such file.")
        if path.suffix.lower() in _OTHER_FORMATS:
            raise DataError("a table must be CSV or Parquet.")
        is_parquet = path.suffix.lower() in PARQUET
        table = _read_parquet(path) if is_parquet else read_csv(options, categories)
        if not (len(table.cells) or may_be_empty):
            raise DataError("it has no rows.")
    except (DataError, OSError, pa.ArrowException) as error:
        raise DataError(f"Can't read {path}: {error}") from None
    return table


def _read_parquet(path: Path) -> TableFile:
    with path.open("rb") as file:
        cells = parquet.ParquetFile(file).read()
    names = cells.column_names
    if len(set(names)) < len(names):
        raise DataError(f"several columns are named {max(names, key=names.count)!r}.")
    notes = json.loads((cells.schema.metadata or {}).get(b"pandas", "{}"))
    for note in notes.get("columns", ()):
        if (name := note["field_name"]) in names:
            cells = cells.set_column(names.index(name), name, _as_in_pandas(cells[name], note))
    index = tuple(name for name in notes.get("index_columns", ()) if name in names)
    return TableFile(path, cells, index=index)


def _as_in_pandas(column: Any, note: dict[str, Any]) -> Any:
    """Restore a type that Parquet lacks, from the note that pandas left in the file."""
    dtype = note["numpy_type"]
    if dtype.startswith(("period[", "interval[")):
        import pandas as pd

        values = pd.Series(pd.api.types.pandas_dtype(dtype).__from_arrow__(column))
        if dtype.startswith("period["):
            return pa.array(values.dt.start_time)
        return pa.array(values.astype(object).map(str, na_action="ignore"), from_pandas=True)
    return column.dictionary_encode() if note["pandas_type"] == "categorical" else column

"""Write output rows."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from mgbdt.cli.arguments import UsageError
from mgbdt.cli.reading import PARQUET
from mgbdt.storage import replacing
from mgbdt.storage.csv_text import write_csv

_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}


def check_output(output: Path | None, inputs: Sequence[Path | None], is_table: bool) -> None:
    """Refuse, before the work, what would fail after it or destroy an input."""
    if output is None:
        return
    if output.exists() and any(each and each.exists() and output.samefile(each) for each in inputs):
        raise UsageError(f"Can't write {output}: it is also an input.")
    suffix = output.suffix.lower()
    if is_table and suffix not in (*_DELIMITERS, *PARQUET):
        raise UsageError(f"Can't write {output}: its name must end in .csv, .tsv or .parquet.")
    if not is_table and suffix in (".csv", ".tsv", *PARQUET):
        raise UsageError(f"Can't write {output}: fit writes a model, such as model.mgbdt.")
    folder = output.resolve().parent
    if output.is_dir():
        raise UsageError(f"Can't write {output}: it is a folder.")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"Can't write {output}: the folder {folder} is missing or read-only.")


def write_rows(columns: Sequence[tuple[str, Any]], output: Path | None, text: str) -> None:
    names = [name for name, _ in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"The output would have two columns named {repeated[0]!r}.")
    table = pa.table(dict(columns))
    if output is None:
        write_csv(table, sys.stdout.buffer, ",", text)
        return
    with replacing(output) as draft, draft.open("wb") as file:
        if output.suffix.lower() in PARQUET:
            parquet.write_table(table, file)
        else:
            write_csv(table, file, _DELIMITERS[output.suffix.lower()], text)

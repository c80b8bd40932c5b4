"""Write output rows."""

import codecs
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from mgbdt.cli.arguments import UsageError
from mgbdt.cli.reading import PARQUET
from mgbdt.storage import replacing

_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_FORMULA = r"(?s)^\s*[=+\-@]."
_HARMLESS = r"^\s*([+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?|[+-]+)\s*$"
_EXCEL_LONGEST = 255
"""The longest text that a formula can hold."""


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
        _write_csv(table, sys.stdout.buffer, ",", text)
        return
    with replacing(output) as draft, draft.open("wb") as file:
        if output.suffix.lower() in PARQUET:
            parquet.write_table(table, file)
        else:
            _write_csv(table, file, _DELIMITERS[output.suffix.lower()], text)


def _write_csv(table: Any, file: BinaryIO, delimiter: str, text: str) -> None:
    if text != "exact":
        protect = _guarded if text == "guarded" else _for_excel
        names = _guarded(pa.array(table.column_names)).to_pylist()
        columns = [_plain(column) for column in table.columns]
        table = pa.table([protect(c) if c.type == pa.string() else c for c in columns], names)
    if text == "excel":
        file.write(codecs.BOM_UTF8)  # Without it, Excel assumes a legacy encoding.
    csv.write_csv(table, file, csv.WriteOptions(delimiter=delimiter))


def _plain(column: Any) -> Any:
    """Arrow's other kinds of text, as its usual one."""
    kinds = (pa.types.is_large_string, pa.types.is_string_view, pa.types.is_binary)
    is_text = pa.types.is_dictionary(column.type) or any(test(column.type) for test in kinds)
    return column.cast(pa.string()) if is_text else column


def _guarded(column: Any) -> Any:
    """A spreadsheet runs a cell that starts with = + - or @, quoted or not, but not after a '."""
    formulas, harmless = (pc.match_substring_regex(column, each) for each in (_FORMULA, _HARMLESS))
    guarded = pc.binary_join_element_wise("'", column, "")
    return pc.if_else(pc.and_not(formulas, harmless), guarded, column)


def _for_excel(column: Any) -> Any:
    wrapped = pc.binary_join_element_wise('="', pc.replace_substring(column, '"', '""'), '"', "")
    return pc.if_else(pc.greater(pc.utf8_length(column), _EXCEL_LONGEST), _guarded(column), wrapped)

"""Write an Arrow table as CSV in which text stays text in a spreadsheet."""

import codecs
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FORMULA = r"(?s)^\s*[=+\-@]."
_HARMLESS = r"^\s*([+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?|[+-]+)\s*$"
_EXCEL_LONGEST = 255
"""The longest text that a formula can hold."""


def write_csv(table: Any, file: BinaryIO, delimiter: str, text: str) -> None:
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

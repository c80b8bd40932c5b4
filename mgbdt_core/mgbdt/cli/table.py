"""`TableFile`: a file's columns, by name."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mgbdt.data.tables.numerals import DecimalMark, parse_number, without_separators
from mgbdt.data.tables.text import GAP_WORDS
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_NAMES_SHOWN = 12
_ROW_INDEX = re.compile(r"|__index_level_\d+__")
"""What pandas and R call an index without a name, in CSV and in Parquet."""
_NUMERAL = re.compile(r"[+\-−]?[\d.,'’\s]*\d([eE][+-]?\d+)?")
_ONE_GROUP = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_HUNDREDS = re.compile(r"[+\-−]?\d{3}")


def trimmed(column: Any) -> Any:
    """Text without the spaces around it, and null where that leaves nothing."""
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def tidy(text: str) -> str:
    """One spelling for texts that look the same: composed accents, and ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def is_gap(value: Any) -> bool:
    """Whether it stands for a missing value in a column of numbers."""
    return value is None or str(value).lower() in GAP_WORDS


@dataclass(frozen=True)
class TableFile:
    """The cells of a CSV or Parquet file, and ways to read a column as text or as numbers."""

    path: Path
    cells: Any
    """An Arrow table. A CSV's cells are the text in the file, so no file's types are guessed."""
    delimiter: str | None = None
    """None for Parquet."""
    decimal: DecimalMark | None = None
    """The decimal mark, if an option states it."""
    index: tuple[str, ...] = ()
    """The columns that were a pandas frame's index."""

    @property
    def is_text(self) -> bool:
        return self.delimiter is not None

    def find(self, given: Iterable[str | None]) -> list[str]:
        """The columns that an option names, each of which may be a list with commas."""
        return [
            self.require(name)
            for entry in given
            if entry is not None
            for name in ([entry] if entry in self.cells.column_names else entry.split(","))
        ]

    def require(self, name: str) -> str:
        if self.cells.schema.get_field_index(name) >= 0:
            return name
        known: list[str] = self.cells.column_names
        if len(alike := [each for each in known if tidy(each) == tidy(name)]) == 1:
            return alike[0]
        folded = {each.lower(): each for each in known}
        nearest = get_close_matches(name.lower(), folded, n=1)
        guess = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
        listed = ", ".join(repr(each[:40]) for each in known[:_NAMES_SHOWN])
        more = ", ..." if known[_NAMES_SHOWN:] else "."
        raise DataError(f"{self.path} has no column {name!r}.{guess} Its header is: {listed}{more}")

    def others(self, used: Iterable[str]) -> list[str]:
        """The remaining columns, short of a row index."""
        left_out = {*used, *self.index}
        names = self.cells.column_names
        return [name for name in names if name not in left_out and not _ROW_INDEX.fullmatch(name)]

    def text(self, name: str) -> Any:
        """A CSV's cells made `tidy`, or Parquet's as they are."""
        if not self.is_text:
            return self.cells[name]
        column = trimmed(self.cells[name])
        if pc.all(pc.string_is_ascii(column), min_count=0).as_py():
            return column
        distinct = column.unique().drop_null()
        return pa.array(map(tidy, distinct.to_pylist())).take(pc.index_in(column, distinct))

    def column(self, name: str, is_number: bool = False) -> Any:
        """The column, with a CSV's numbers respelled if their decimal mark is in question."""
        column = self.text(name)
        marks = r"[,.]" if self.decimal == "," else r",|\.\d{3}$"
        if not (self.is_text and pc.any(pc.match_substring_regex(column, marks)).as_py()):
            return column
        distinct = column.unique().drop_null()
        texts = distinct.to_pylist()
        plain = without_separators(texts, self.decimal)
        if is_number or all(is_gap(text) or _NUMERAL.fullmatch(text) for text in texts):
            unchanged = (old for old, new in zip(texts, plain, strict=True) if old == new)
            left = unchanged if self.decimal == "," else plain
            if doubt := self._doubt(list(filter(_NUMERAL.fullmatch, left))):
                raise DataError(f"Column {name!r} holds {doubt}")
        return pa.array(plain, pa.string()).take(pc.index_in(column, distinct))

    def _doubt(self, numerals: list[str]) -> str | None:
        """The question to ask, if a comma or a point may be a decimal mark or a separator."""
        commas, points = ([text for text in numerals if text.count(mark) == 1] for mark in ",.")
        if points and self.decimal == ",":
            return f"{points[0]!r}, but with --decimal-comma a point only separates thousands."
        if stray := next(filterfalse(_ONE_GROUP.fullmatch, commas), None):
            return (
                f"{stray!r}. If the comma marks decimals, pass --decimal-comma. If these are "
                "categories, name the column with --categorical."
            )
        if commas:
            return (
                f"{commas[0]!r}. Pass --decimal-point if the comma separates thousands, or "
                "--decimal-comma if it marks decimals."
            )
        if self.decimal or self.delimiter == "," or not all(map(_ONE_GROUP.fullmatch, points)):
            return None
        # Spreadsheets save semicolons where the comma marks decimals. Tabs and bars are used
        # everywhere, so they make 2.581 doubtful only beside a number such as 955.
        if points and (self.delimiter == ";" or any(map(_HUNDREDS.fullmatch, numerals))):
            return (
                f"{points[0]!r}. Pass --decimal-comma if the point separates thousands, or "
                "--decimal-point if it marks decimals."
            )
        return None

    def numbers(self, name: str, gap: float | None = None) -> HostArray:
        """The column as float64. A missing value is an error, unless `gap` stands in for it."""
        values = self.column(name, is_number=True).to_pylist()
        distinct = list(dict.fromkeys(values))
        parsed: dict[Any, float | None] = {}
        for value, text in zip(distinct, without_separators(list(map(str, distinct))), strict=True):
            parsed[value] = gap if is_gap(value) else parse_number(text)
            if parsed[value] is None:
                raise self.unusable(name, values, value, "a number")
        return np.array([parsed[value] for value in values], np.float64)

    def unusable(self, name: str, values: list[Any], value: Any, wanted: str) -> DataError:
        found = "is empty" if value is None else f"holds {value!r}"
        return DataError(
            f"Column {name!r} {found} in row {values.index(value) + 1} below the header, but "
            f"needs {wanted}. Correct or remove that row."
        )

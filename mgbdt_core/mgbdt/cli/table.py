"""`TableFile`: a file's columns, by name."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mgbdt.data.tables.text import GAP_WORDS, is_short_list, parse_number
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_NAMES_SHOWN = 12
_ROW_INDEX = re.compile(r"|__index_level_\d+__")
"""What pandas and R call an index without a name, in CSV and in Parquet."""
_LIKE_NUMBER = r"^[+-]?([\d.,'’\s\x{202f}]*\d)([eE][+-]?\d+)?$"
_POINT_GROUP = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_THOUSANDS = {".": r"[,'’ \x{202f}]", ",": r"[.'’ \x{202f}]"}
"""The separators that go with each decimal mark."""


def trimmed(column: Any) -> Any:
    """Text without the spaces around it, and null where that leaves nothing."""
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def tidy(text: str) -> str:
    """One spelling for texts that look the same: composed accents, and ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def is_gap(value: Any) -> bool:
    """Among numbers, that is."""
    return value is None or str(value).lower() in GAP_WORDS


def _holds(column: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


@dataclass(frozen=True)
class TableFile:
    """The cells of a CSV or Parquet file, and ways to read a column as text or as numbers."""

    path: Path
    cells: Any
    """An Arrow table. A CSV's cells are the text in the file, so no file's types are guessed."""
    delimiter: str | None = None
    """None for Parquet."""
    decimal: str | None = None
    """The decimal mark, if an option states it."""
    index: tuple[str, ...] = ()
    """The columns that were a pandas frame's index."""

    @property
    def is_text(self) -> bool:
        return self.delimiter is not None

    @cached_property
    def _known(self) -> dict[str, None]:
        return dict.fromkeys(self.cells.column_names)

    def find(self, given: Iterable[str | None]) -> list[str]:
        """The columns that an option names, each of which may be a list with commas."""
        return [
            self.require(name)
            for entry in given
            if entry is not None
            for name in ([entry] if entry in self._known else entry.split(","))
        ]

    def require(self, name: str) -> str:
        if name in self._known:
            return name
        known = list(self._known)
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

    def written(self, name: str) -> list[Any]:
        """Cells with the same `text`, all as the first of them was written."""
        if not self.is_text:
            return list(self.cells[name].to_pylist())
        first: dict[str | None, str | None] = {}
        keys, cells = self.text(name).to_pylist(), trimmed(self.cells[name]).to_pylist()
        return list(map(first.setdefault, keys, cells))

    def column(self, name: str, is_number: bool = False) -> Any:
        """The column, with plain spellings if it is known to hold numbers or mostly does."""
        column, mark = self.text(name), self.decimal or "."
        if not self.is_text:
            return column
        has_groups = mark == "," or _holds(column, _THOUSANDS[mark])
        if not (has_groups or self._may_group_with_points(column)):
            return column
        alike = pc.match_substring_regex(column, _LIKE_NUMBER)
        filled = pc.invert(pc.is_in(pc.utf8_lower(column), pa.array(GAP_WORDS)))
        counts = column.filter(filled).drop_null().value_counts().field("counts").to_numpy()
        share = pc.mean(alike.filter(filled)).as_py() or 0
        if not is_number and share < (1 if is_short_list(counts) else 0.8):
            return column
        separator = _THOUSANDS[mark]
        # India groups its digits in twos above the thousands.
        groups = rf"^[+-]?[1-9]\d{{0,2}}(({separator}\d{{3}})+|(,\d\d)+,\d{{3}})([{mark}]\d+)?$"
        grouped = pc.match_substring_regex(column, groups)
        self._check_marks(name, column.filter(alike), grouped.filter(alike))
        column = pc.if_else(grouped, pc.replace_substring_regex(column, separator, ""), column)
        return pc.if_else(alike, pc.replace_substring(column, mark, "."), column)

    def _may_group_with_points(self, column: Any) -> bool:
        """Whether no option or other number says that 2.581 isn't two thousand and more.

        Spreadsheets save semicolons where the comma marks decimals. Tabs and bars are used
        everywhere, so they raise the doubt only beside a number such as 955.
        """
        if self.decimal or self.delimiter == "," or not _holds(column, _POINT_GROUP):
            return False
        others = column.filter(pc.invert(pc.match_substring_regex(column, _POINT_GROUP)))
        is_shown = _holds(others, r"^[^.]*\.\d[^.]*$")
        return not is_shown and (self.delimiter == ";" or _holds(others, r"^[+-]?\d{3}$"))

    def _check_marks(self, name: str, numbers: Any, grouped: Any) -> None:
        """Refuse a comma or a point that may be either a decimal mark or a separator."""
        other, others = "." if self.decimal == "," else ",", numbers.filter(pc.invert(grouped))
        strays = others.filter(
            pc.match_substring_regex(others, rf"^[^{other}]*[{other}][^{other}]*$")
        )
        if len(strays) and other == ".":
            raise DataError(
                f"Column {name!r} holds {strays[0].as_py()!r}, but with --decimal-comma a point "
                "only separates thousands."
            )
        if len(strays):
            raise DataError(
                f"Column {name!r} holds {strays[0].as_py()!r}. If the comma marks decimals, pass "
                "--decimal-comma. If these are categories, name the column with --categorical."
            )
        if self._may_group_with_points(numbers):
            example = numbers.filter(pc.match_substring_regex(numbers, _POINT_GROUP))[0].as_py()
            raise DataError(
                f"Column {name!r} holds {example!r}. Pass --decimal-comma if the point separates "
                "thousands, or --decimal-point if it marks decimals."
            )
        unclear = numbers.filter(pc.match_substring(numbers, ","))
        if len(unclear) and not (self.decimal or _holds(numbers, r"\.|,.*,")):
            raise DataError(
                f"Column {name!r} holds {unclear[0].as_py()!r}. Pass --decimal-point if the comma "
                "separates thousands, or --decimal-comma if it marks decimals."
            )

    def numbers(self, name: str, gap: float | None = None) -> HostArray:
        """float64. Gaps are an error, unless `gap` stands in for them."""
        values = self.column(name, is_number=True).to_pylist()
        parsed: dict[Any, float | None] = {}
        for value in dict.fromkeys(values):
            parsed[value] = gap if is_gap(value) else parse_number(str(value).strip())
            if parsed[value] is None:
                raise self.unusable(name, values, value, "a number")
        return np.array([parsed[value] for value in values], np.float64)

    def unusable(self, name: str, values: list[Any], value: Any, wanted: str) -> DataError:
        found = "is empty" if value is None else f"holds {value!r}"
        return DataError(
            f"Column {name!r} {found} in row {values.index(value) + 1} below the header, but "
            f"needs {wanted}. Correct or remove that row."
        )

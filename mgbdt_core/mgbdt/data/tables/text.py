"""Decide what a column of text means: numbers, dates or categories."""

import datetime as dt
import re
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

import numpy as np

from mgbdt.data.tables.cells import Cells, cells_of, cells_of_values, instant
from mgbdt.data.tables.magnitudes import exceeds_float64
from mgbdt.errors import DataError
from mgbdt.types import HostArray

GAP_WORDS = frozenset(
    ["", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n"]
)
"""Gaps among numbers and dates. Among categories they are values: NA is also Namibia."""

_INTEGER = re.compile(r"[+-]?\d{1,19}")
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_LIKE_NUMBER = re.compile(
    rf"{_NUMBER.pattern}|(?!\d+\.\d+\.\d+\.\d+$)"  # an IP address is no number
    r"[(+\-−]?[$€£¥]?\s?[+\-]?(\d{1,3}([,.'\s]\d{2,3})*[,.'\s]\d{3}|\d+)([.,]\d+)?\s?[%$€£¥]?[)-]?",
    re.IGNORECASE,
)
_PADDED = re.compile(r"0\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LIKE_DATE = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(\d\d?[ .-]+{_MONTH}|{_MONTH}[ .-]+\d\d?)[ ,.-]+\d{{2,4}})(,?[T ]\d.*)?",
    re.IGNORECASE,
)
_AS_NAN = dict.fromkeys(GAP_WORDS, "nan")
_TRUTH = {"true": True, "false": False}
_FEW_WORDS = 5


def parse_number(text: str) -> int | float | None:
    """The number that `text` spells, with true and false as 1 and 0."""
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else _TRUTH.get(text.lower())


def parse_date(text: str) -> np.datetime64 | None:
    """The date or instant that `text` spells in ISO 8601."""
    if not _ISO_DATE.fullmatch(text):
        return None
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        return None
    return instant(moment if len(text) > len("yyyy-mm-dd") else moment.date())


def interpret(cells: Cells, name: str) -> Cells:
    """Training text as numbers or dates if it plainly is; unchanged if it is categories."""
    texts = _stripped(cells)
    filled = ~_matches(GAP_WORDS.__contains__, map(str.lower, texts))
    words, counts = list(compress(texts, filled.tolist())), cells.counts()[filled]
    if not words:
        return cells
    if all(map(_NUMBER.fullmatch, words)) or all(map(_TRUTH.__contains__, map(str.lower, words))):
        if padded := next(filter(_PADDED.fullmatch, words), None):
            raise _ambiguous(name, f"digits with leading zeros, such as {padded!r}", "numbers")
        return convert(cells, name, "numbers")
    for what, pattern in (("numbers", _LIKE_NUMBER), ("dates", _LIKE_DATE)):
        if _mostly(_matches(pattern.fullmatch, words), counts):
            stray = next((word for word in words if _PARSERS[what](word) is None), None)
            if stray is not None:
                raise _ambiguous(name, f"{what} as text, but {stray!r} can't be read as one", what)
            return convert(cells, name, what)
    return cells


def convert(cells: Cells, name: str, what: str) -> Cells:
    """Text as "numbers" or as "dates"."""
    texts = _stripped(cells)
    if what == "numbers" and (floats := _floats(texts)) is not None:
        return cells_of(floats, name).at(cells.places)
    values = list(map(_PARSERS[what], texts))
    for text, value in zip(texts, values, strict=True):
        if value is None and text.lower() not in GAP_WORDS:
            raise DataError(
                f"Column {name!r} held {what} in training, but now holds {text!r}. "
                "Correct that value, or leave it empty."
            )
    return cells_of_values(values).at(cells.places)


_PARSERS: dict[str, Callable[[str], Any]] = {"numbers": parse_number, "dates": parse_date}


def _floats(texts: list[str]) -> HostArray | None:
    """All the texts at once, if `float` reads them as `parse_number` would."""
    spelled = map(_AS_NAN.get, map(str.lower, texts), texts)
    try:
        floats = np.fromiter(map(float, spelled), np.float64, len(texts))
    except ValueError:
        return None
    return None if exceeds_float64(floats) or "_" in "".join(texts) else floats


def _stripped(cells: Cells) -> list[str]:
    return list(map(str.strip, map(str, cells.values.tolist())))


def _matches(test: Callable[[str], Any], texts: Iterable[str]) -> HostArray:
    return np.fromiter(map(bool, map(test, texts)), bool)


def _mostly(alike: HostArray, counts: HostArray) -> bool:
    """Whether the other values are strays, rather than the column being a mix of codes."""
    share = counts[alike].sum() / counts.sum()
    few_words = (~alike).sum() <= _FEW_WORDS
    return bool(share >= 0.8 or (few_words and (share > 0.5 or alike.sum() > 2 * _FEW_WORDS)))


def _ambiguous(name: str, holds: str, what: str) -> DataError:
    return DataError(
        f"Column {name!r} holds {holds}. Convert the column to {what}, with gaps left empty; "
        "or, if its values are categories, name it in categorical=[...]."
    )

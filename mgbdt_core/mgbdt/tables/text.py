"""Decide what a column of text means: numbers, dates or categories."""

import datetime as dt
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from mgbdt.errors import DataError
from mgbdt.tables.cells import Cells, cells_of_values, instant
from mgbdt.types import HostArray

GAP_WORDS = frozenset(
    ["", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n"]
)
"""Gaps among numbers and dates. Among categories they are values: NA is also Namibia."""

_INTEGER = re.compile(r"[+-]?\d{1,19}")
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_FORMATTED_NUMBER = re.compile(
    r"[(+\-−]?[$€£¥]?\s?[+\-]?(\d{1,3}([,.'\s]\d{2,3})*[,.'\s]\d{3}|\d+)([.,]\d+)?\s?[%$€£¥]?\)?"
)
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+")
_PADDED = re.compile(r"0\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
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
    filled = np.array([text.lower() not in GAP_WORDS for text in texts])
    if not filled.any():
        return cells
    for parse, what in ((parse_number, "numbers"), (parse_date, "dates")):
        values = list(map(parse, texts))
        parsed = np.array([value is not None for value in values])
        if parsed[filled].all():
            if padded := next(filter(_PADDED.fullmatch, texts), None):
                raise _ambiguous(name, f"digits with leading zeros, such as {padded!r}", what)
            return cells_of_values(values).at(cells.places)
        alike = parsed
        if parse is parse_number:
            alike = np.array(list(map(_looks_like_number, texts)))
        if _mostly(alike[filled], cells.counts()[filled]):
            stray = texts[int(np.argmax(filled & ~parsed))]
            raise _ambiguous(name, f"{what} as text, but also {stray!r}", what)
    return cells


def convert(cells: Cells, parse: Callable[[str], Any], name: str, what: str) -> Cells:
    """Text in a column that held numbers or dates in training."""
    texts = _stripped(cells)
    values = list(map(parse, texts))
    for text, value in zip(texts, values, strict=True):
        if value is None and text.lower() not in GAP_WORDS:
            raise DataError(
                f"Column {name!r} held {what} in training, but now holds {text!r}. "
                "Correct that value, or leave it empty."
            )
    return cells_of_values(values).at(cells.places)


def _stripped(cells: Cells) -> list[str]:
    return list(map(str.strip, map(str, cells.values.tolist())))


def _looks_like_number(text: str) -> bool:
    if _NUMBER.fullmatch(text):
        return True
    return bool(_FORMATTED_NUMBER.fullmatch(text)) and not _ADDRESS.fullmatch(text)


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

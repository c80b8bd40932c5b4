"""Rank a column's categories, and match later values to them."""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Hashable
from functools import cached_property
from itertools import count, repeat
from typing import Literal, TypeAlias
from zlib import crc32

import numpy as np

from mgbdt.data.tables.cells import Cells, Level, as_level
from mgbdt.data.tables.dates import has_zone, instant, parse_date, parse_time
from mgbdt.data.tables.magnitudes import narrow, split
from mgbdt.data.tables.text import GAP_WORDS, fold, parse_number
from mgbdt.types import HostArray

GAP = -1
UNSEEN = -2
MAX_ORDERED_LEVELS = 64
Levels: TypeAlias = tuple[Level | None, ...]
"""None is the level that all rare and unseen values share, in a column that pools them."""
Form: TypeAlias = Literal["numbers", "words", "mixed"]
"""Whether a column's categories are all numbers, or text of which none spells a number."""

_FEWEST_POOLED = 50
_FEWEST_UNPOOLED_ROWS = 5
_LEAST_RECURRENCE = 0.05


def count_levels(cells: Cells) -> tuple[list[Level], list[int]]:
    """The values, of which some may recur, and how many rows hold each."""
    values, places = _distinct(cells)
    return values, np.bincount(places + 1, minlength=len(values) + 1)[1:].tolist()


def rank_levels(values: list[Level], rows: list[int]) -> Levels:
    """The distinct values, most frequent first. Among few, ties go by value, numbers first.

    Where values that occur once will hardly ever occur again, as in a column of IDs, the rare
    ones are pooled into one level.
    """
    numbers = {value for value in values if not isinstance(value, str)}
    totals: Counter[Level] = Counter()
    if len(numbers) in (0, len(values)) and len(set(values)) == len(values):
        totals.update(dict(zip(values, rows, strict=True)))
    else:
        for value, frequency in zip(values, rows, strict=True):
            number = parse_number(value) if isinstance(value, str) else None
            totals[as_level(number) if number in numbers else value] += frequency
    # By Good and Turing's estimate, a value seen once recurs 2·twice/once times in as many rows.
    times = Counter(totals.values())
    pools = times[1] >= _FEWEST_POOLED and 2 * times[2] < _LEAST_RECURRENCE * times[1]
    kept = {level for level, n in totals.items() if n >= _FEWEST_UNPOOLED_ROWS or not pools}
    by_value = sorted(kept & numbers) + sorted(kept - numbers)
    if len(by_value) > MAX_ORDERED_LEVELS:
        # Ranks are inputs, and those of IDs mustn't give away the order of the training rows.
        by_value.sort(key=lambda level: crc32(ascii(level).encode()) * 2654435761 % 2**32)
    return (None,) * pools + tuple(sorted(by_value, key=totals.__getitem__, reverse=True))


class LevelIndex:
    """Finds a value's code: by equality first, then by the number, time or word that it spells."""

    def __init__(self, levels: Levels) -> None:
        self.exact = dict(zip(levels, count()))
        self.default = self.exact.get(None, UNSEEN)

    @cached_property
    def _by_meaning(self) -> dict[Hashable, int]:
        codes: dict[Hashable, int] = {}
        for level, code in self.exact.items():
            if level is not None:
                # With both "1.1" and "1.10" in training, the number 1.1 is neither.
                meaning = _meaning(level)
                codes[meaning] = self.default if meaning in codes else code
        return codes

    def codes(self, cells: Cells) -> HostArray:
        """Each row's code, or GAP, or UNSEEN."""
        values, places = _distinct(cells)
        codes = np.fromiter(map(self.exact.get, values, repeat(UNSEEN)), np.intp, len(values))
        for place in np.flatnonzero(codes == UNSEEN).tolist():
            codes[place] = self._by_meaning.get(_meaning(values[place]), self.default)
        return np.append(codes, GAP)[places]


def find_form(values: Collection[Level | None]) -> Form:
    texts = [value for value in values if isinstance(value, str)]
    if not values or None in values or 0 < len(texts) < len(values):
        return "mixed"
    if not texts:
        return "numbers"
    return "words" if all(parse_number(text.strip()) is None for text in texts) else "mixed"


def is_other_type(value: Level, form: Form) -> bool:
    """Whether it is a number where training had only words, or a word among only numbers."""
    if not isinstance(value, str):
        return form == "words"
    if form != "numbers" or any(map(str.isdigit, value)):
        return False
    return fold(value) not in GAP_WORDS and parse_number(value.strip()) is None


def _meaning(value: Level) -> Hashable:
    if not isinstance(value, str):
        number: float | None = value
    elif (number := parse_number(text := value.strip())) is None:
        moment = parse_date(text) if text[:1].isdigit() or text[-1:].isdigit() else None
        return (parse_time(text) or fold(text)) if moment is None else _time(moment)
    if isinstance(number, float) and not number.is_integer() and abs(number) < 2**16:
        return float(narrow(np.array([number]))[0])  # 0.1 is one category in either precision
    return number


def _time(moment: dt.date) -> Hashable:
    return has_zone(moment), int(instant(moment).astype("M8[us]").astype(np.int64))


def _distinct(cells: Cells) -> tuple[list[Level], HostArray]:
    if cells.kind == "text":
        return cells.values.tolist(), cells.per_row(np.arange(len(cells.values)), GAP)
    values, places = np.unique(cells.values, return_inverse=True)
    if values.dtype.kind in "Mm":
        values = np.add(*split(values))
    return list(map(as_level, values.tolist())), cells.per_row(places, GAP)

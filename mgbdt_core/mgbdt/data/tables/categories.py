"""Rank a column's categories, and match later values to them."""

import datetime as dt
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Literal, TypeAlias
from zlib import crc32

import numpy as np

from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.data.tables.cells import Cells, Level, as_level
from mgbdt.data.tables.dates import has_zone, instant, parse_date, parse_time
from mgbdt.data.tables.digests import KEY_BYTES, MAX_SALT, fits_float64, key_of
from mgbdt.data.tables.magnitudes import narrow, split
from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import GAP_WORDS, fold
from mgbdt.types import HostArray

GAP = -1
UNSEEN = -2
MAX_ORDERED_LEVELS = 64
Levels: TypeAlias = tuple[Level | bytes | None, ...]
"""None is the level that all rare and unseen values share, in a column that pools them.

Bytes are a rare level's digest: the key of its spelling, then that of its meaning if it differs.
"""
Form: TypeAlias = Literal["numbers", "long numbers", "words", "mixed"]
"""What a column's categories are. Long numbers are past float64, and no word spells a number."""

_FEWEST_POOLED = 50
_LEAST_RECURRENCE = 0.05


def count_levels(cells: Cells) -> tuple[list[Level], list[int]]:
    """The values, of which some may recur, and how many rows hold each."""
    values, places = _distinct(cells)
    return values, np.bincount(places + 1, minlength=len(values) + 1)[1:].tolist()


def distinct_levels(cells: Cells) -> Levels:
    """The values, in the order of the rows that first hold them."""
    values, places = _distinct(cells)
    return tuple(values[place] for place in dict.fromkeys(places.tolist()) if place != GAP)


def rank_levels(values: list[Level], rows: list[int]) -> tuple[Levels, tuple[int, ...]]:
    """The distinct values, most frequent first, and how many rows hold each rare one at the end.

    Among few, ties go by value, numbers first.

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
    kept = {level for level, n in totals.items() if n >= FEWEST_ROWS or not pools}
    by_value = sorted(kept & numbers) + sorted(kept - numbers)
    if len(by_value) > MAX_ORDERED_LEVELS:
        # Ranks are inputs, and those of IDs mustn't give away the order of the training rows.
        by_value.sort(key=_scramble)
    ranked = sorted(by_value, key=totals.__getitem__, reverse=True)
    rare_rows = (totals[level] for level in ranked if totals[level] < FEWEST_ROWS)
    return (None,) * pools + tuple(ranked), tuple(rare_rows)


def rank_rare(rare: Levels, rows: Sequence[int]) -> list[Level]:
    """Rare values, most frequent first, with ties in an order that doesn't tell of theirs."""
    counts = {level: n for level, n in zip(rare, rows, strict=True) if isinstance(level, Level)}
    return sorted(counts, key=lambda level: (-counts[level], _scramble(level)))


def _scramble(level: Level) -> int:
    return crc32(ascii(level).encode()) * 2654435761 % 2**32


def choose_salt(levels: Levels) -> int:
    """The same for equal columns, so that equal models give equal files."""
    return crc32(ascii(levels).encode()) & MAX_SALT


def digest(value: Level, salt: int, as_text: bool) -> bytes:
    """What a column holds in place of a rare value. `as_text` if ONNX would be given text."""
    spelling, meaning = (
        key_of(str(value) if as_text else value, salt),
        key_of(_meaning(value), salt),
    )
    return spelling if meaning == spelling else spelling + meaning


class LevelIndex:
    """Finds a value's code: by equality first, then by the number, time or word that it spells."""

    def __init__(self, levels: Levels, salt: int = 0) -> None:
        self.exact, self.salt = dict(zip(levels, count())), salt
        self.default = self.exact.get(None, UNSEEN)

    @cached_property
    def by_spelling(self) -> dict[bytes, int]:
        """The codes of the rare levels, by their keys."""
        pairs = self.exact.items()
        return {level[:KEY_BYTES]: code for level, code in pairs if isinstance(level, bytes)}

    @cached_property
    def by_meaning(self) -> dict[bytes, int]:
        """The codes of all levels, by the keys of their meanings."""
        codes: dict[bytes, int] = {}
        for level, code in self.exact.items():
            if level is not None:
                key = level[-KEY_BYTES:] if isinstance(level, bytes) else self._meant(level)
                # With both "1.1" and "1.10" in training, the number 1.1 is neither.
                codes[key] = self.default if key in codes else code
        return codes

    def _meant(self, value: Level) -> bytes:
        return key_of(_meaning(value), self.salt)

    def find(self, value: Level) -> int | None:
        """The code of a value that is spelled as in training."""
        code = self.exact.get(value)
        if code is None and self.by_spelling:
            return self.by_spelling.get(key_of(value, self.salt))
        return code

    def codes(self, cells: Cells) -> HostArray:
        """Each row's code, or GAP, or UNSEEN."""
        values, places = _distinct(cells)
        codes = np.fromiter(map(self.exact.get, values, repeat(UNSEEN)), np.intp, len(values))
        for place in np.flatnonzero(codes == UNSEEN).tolist():
            if (code := self.find(values[place])) is None:
                code = self.by_meaning.get(self._meant(values[place]), self.default)
            codes[place] = code
        return np.append(codes, GAP)[places]


def find_form(levels: Collection[Level | bytes | None]) -> Form:
    """Of levels that are spelled out. A pool of values that never repeat may hold anything."""
    texts = [level for level in levels if isinstance(level, str)]
    numbers = [level for level in levels if isinstance(level, int | float)]
    if not texts and not all(map(fits_float64, numbers)):
        return "long numbers"
    if None in levels or bool(texts) == bool(numbers):
        return "mixed"
    if numbers:
        return "numbers"
    return "words" if all(parse_number(text.strip()) is None for text in texts) else "mixed"


def is_other_type(value: Level, form: Form) -> bool:
    """Whether it is a number where training had only words, or a word among only numbers."""
    if not isinstance(value, str):
        return form == "words"
    if form in ("words", "mixed") or any(map(str.isdigit, value)):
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
        return cells.values.tolist(), cells.indices
    values, places = np.unique(cells.values, return_inverse=True)
    if values.dtype.kind in "Mm":
        values = np.add(*split(values))
    return list(map(as_level, values.tolist())), cells.per_row(places, GAP)

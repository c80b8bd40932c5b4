"""Rank a column's categories, and match later values to them."""

from collections import Counter
from functools import cached_property
from itertools import count, repeat
from zlib import crc32

import numpy as np

from mgbdt.data.tables.cells import Cells, Level, as_level
from mgbdt.data.tables.magnitudes import narrow, split
from mgbdt.data.tables.text import parse_number
from mgbdt.types import HostArray

GAP = -1
UNSEEN = -2
MAX_ORDERED_LEVELS = 64


def rank_levels(cells: Cells) -> tuple[Level, ...]:
    """The distinct values, most frequent first. Among few, ties go by value, numbers first."""
    return rank_counted(*count_levels(cells))


def count_levels(cells: Cells) -> tuple[list[Level], list[int]]:
    """The values, of which some may recur, and how many rows hold each."""
    values, places = _distinct(cells)
    return values, np.bincount(places + 1, minlength=len(values) + 1)[1:].tolist()


def rank_counted(values: list[Level], rows: list[int]) -> tuple[Level, ...]:
    numbers = {value for value in values if not isinstance(value, str)}
    totals: Counter[Level] = Counter()
    if len(numbers) in (0, len(values)) and len(set(values)) == len(values):
        totals.update(dict(zip(values, rows, strict=True)))
    else:
        for value, frequency in zip(values, rows, strict=True):
            number = parse_number(value) if isinstance(value, str) else None
            totals[as_level(number) if number in numbers else value] += frequency
    by_value = sorted(totals.keys() & numbers) + sorted(totals.keys() - numbers)
    if len(by_value) > MAX_ORDERED_LEVELS:
        # Ranks are inputs, and those of IDs mustn't give away the order of the training rows.
        by_value.sort(key=lambda level: crc32(ascii(level).encode()) * 2654435761 % 2**32)
    return tuple(sorted(by_value, key=totals.__getitem__, reverse=True))


class LevelIndex:
    """Finds a value's code: by equality first, then by the number that both spell."""

    def __init__(self, levels: tuple[Level, ...]) -> None:
        self._exact = dict(zip(levels, count()))

    @cached_property
    def _by_number(self) -> dict[float, int]:
        codes: dict[float, int] = {}
        for level, code in self._exact.items():
            if (number := _number(level)) is not None:
                # With both "1.1" and "1.10" in training, the number 1.1 is neither.
                codes[number] = UNSEEN if number in codes else code
        return codes

    def codes(self, cells: Cells) -> HostArray:
        """Each row's code, or GAP, or UNSEEN."""
        values, places = _distinct(cells)
        codes = np.fromiter(map(self._exact.get, values, repeat(UNSEEN)), np.intp, len(values))
        unmatched = np.flatnonzero(codes == UNSEEN).tolist()
        if unmatched and self._by_number:
            for place in unmatched:
                if (number := _number(values[place])) is not None:
                    codes[place] = self._by_number.get(number, UNSEEN)
        return np.append(codes, GAP)[places]


def _number(value: Level) -> float | None:
    number = parse_number(value.strip()) if isinstance(value, str) else value
    if isinstance(number, float) and not number.is_integer() and abs(number) < 2**16:
        return float(narrow(np.array([number]))[0])  # 0.1 is one category in either precision
    return number


def _distinct(cells: Cells) -> tuple[list[Level], HostArray]:
    if cells.kind == "text":
        return cells.values.tolist(), cells.per_row(np.arange(len(cells.values)), GAP)
    values, places = np.unique(cells.values, return_inverse=True)
    if values.dtype.kind in "Mm":
        values = np.add(*split(values))
    return list(map(as_level, values.tolist())), cells.per_row(places, GAP)

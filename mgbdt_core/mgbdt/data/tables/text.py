"""Decide what a column of text means: numbers, dates, times of day or categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from mgbdt.data.tables.cells import Cells, cells_of, cells_of_values
from mgbdt.data.tables.dates import (
    find_middle_year,
    find_order,
    is_day_of_year,
    match_date,
    may_be_date,
    parse_date,
    parse_time,
)
from mgbdt.data.tables.magnitudes import exceeds_float64
from mgbdt.data.tables.numerals import NUMBER, TRUTH, as_ascii, parse_number, without_separators
from mgbdt.errors import DataError
from mgbdt.types import HostArray

GAP_WORDS = frozenset(
    ["", "?", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n"]
)
"""Missing values among numbers and dates. Among categories they are values: NA is also Namibia."""

_CURRENCY = r"[$¢£¤¥֏؋৳฿៛\u20a0-\u20c0]"
_AMOUNT = r"(\d{1,3}([,.'’\s]\d{2,3})*[,.'’\s]\d{3}|\d+)([.,]\d+)?"
_LIKE_NUMBER = re.compile(
    rf"{NUMBER.pattern}|(?!\d+\.\d+\.\d+\.\d+$)"  # an IP address is no number
    rf"[(+\-−]?([a-z]{{0,2}}{_CURRENCY})?\s?[+\-]?{_AMOUNT}\s?([%‰]|{_CURRENCY})?[)-]?",
    re.IGNORECASE,
)
_PREFIX = (
    rf"[<>≤≥~≈±]=?|[a-z]{{0,2}}{_CURRENCY}|(approx|about|ca|rs|rp|kr|s/)\.?"
    "|usd|eur|gbp|jpy|chf|cad|aud|inr|cny|brl|mxn|sek|nok|dkk|pln|zar"
)
_UNIT = r"([^#\s]{0,12}|\S\S \S\S)( old| ago| per \w+)?"
_QUANTITY = re.compile(
    r"(?!#(st|nd|rd|th|\W?[qh]#| to #)(\W|$))"  # Ordinals, quarters and bands are categories.
    rf"({_PREFIX})? ?[+\-−]?#([^#\-–]{{1,12}}#){{0,3}} ?{_UNIT}"
)
"""Matches a text in which each number has been replaced by #: "# kg", "<#", "#:#:#", "#h #m"."""
_NAME = re.compile(r"[@_]|#\.[a-z]|#-[a-z]$")
"""Found in email addresses, file names and IDs such as "#-a", where a number is no quantity."""
_DIGITS = re.compile(r"\d+([.,]\d+)*")
_MEASURED = re.compile(r"\d[.,]\d|\d:\d\d:\d\d")
_BOUND = re.compile(rf"[<>≤≥]=?\s?({NUMBER.pattern})", re.IGNORECASE)
_PADDED = re.compile(r"0\d+")
_AS_NAN = dict.fromkeys(GAP_WORDS, "nan")
_FEW_WORDS = 5
_FEW_UNITS = 8


def fold(text: str) -> str:
    """One spelling for texts that differ only in case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_short_list(counts: HostArray) -> bool:
    """Whether values are so few, and repeat so often, that they lose nothing as categories.

    The number of bins that rows can fill grows as their cube root, as in a histogram. This allows
    18 values in 100 rows, 40 in 1,000 and 86 in 10,000.
    """
    return bool(0 < len(counts) <= 4 * np.cbrt(counts.sum()) and np.median(counts) > 1)


def interpret(cells: Cells, name: str) -> Cells:
    """Training text as numbers, dates or times if it plainly is; unchanged if it is categories."""
    texts = _stripped(cells)
    filled = ~_matches(GAP_WORDS.__contains__, map(str.lower, texts))
    words, counts = list(compress(texts, filled.tolist())), cells.counts()[filled]
    if not words:
        return cells
    are_labels = is_short_list(counts)
    unread = [word for word in without_separators(words) if not NUMBER.fullmatch(word)]
    if not unread or all(map(TRUTH.__contains__, map(str.lower, words))):
        if not (padded := next(filter(_PADDED.fullmatch, words), None)):
            return convert(cells, name, "numbers")
        if are_labels:
            return cells
        raise _ambiguous(name, f"digits with leading zeros, such as {padded!r}", "to numbers")
    dated = list(map(match_date, words))
    are_codes = are_labels and not all(map(may_be_date, compress(words, dated)))  # As 17-17-17 is.
    # However few dates there are, later rows will have new ones, which no category would match.
    if _mostly(np.fromiter(map(bool, dated), bool), counts) and not are_codes:
        order, year = find_order(words), find_middle_year(filter(None, dated))
        if stray := next((word for word in words if not parse_date(word, order, year)), None):
            holds = f"dates as text, but {stray!r} is no clear date"
            raise _ambiguous(name, holds, "to dates such as 2024-01-31")
        return convert(cells, name, "dates", order, year)
    if are_labels or (np.median(counts) > 1 and all(map(is_day_of_year, words))):
        return cells
    if all(map(parse_time, words)):
        return convert(cells, name, "times of day")
    if _mostly(_like_numbers(words, counts), counts):
        if stray := next((word for word in unread if parse_number(word) is None), None):
            holds = f"numbers as text, but {stray!r} can't be read as one"
            raise _ambiguous(name, holds, "to numbers")
        return convert(cells, name, "numbers")
    return cells


def convert(
    cells: Cells,
    name: str,
    what: str,
    day_first: bool | None = None,
    middle_year: int | None = None,
) -> Cells:
    """Text as "numbers", "dates" or "times of day".

    Without `day_first`, each date must show its own order, so that none depends on its batch.
    """
    texts = _stripped(cells)
    parse: Callable[[str], Any] = parse_number
    if what == "dates":
        parse = partial(parse_date, day_first=day_first, middle_year=middle_year)
    elif what == "times of day":
        parse = parse_time
    elif (floats := _floats(texts)) is not None:
        return cells_of(floats, name).at(cells.places)
    else:
        texts = without_separators(texts)
    values = list(map(parse, texts))
    for text, value in zip(texts, values, strict=True):
        if value is None and text.lower() not in GAP_WORDS:
            remedy = "Correct that value, or leave it empty."
            if what == "dates" and may_be_date(text):
                remedy = "Training didn't show this order of day and month. Write it as 2024-01-31."
            raise DataError(
                f"Column {name!r} held {what} in training, but now holds {text!r}. {remedy}"
            )
    converted = cells_of_values(values, name).at(cells.places)
    return replace(converted, day_first=day_first, middle_year=middle_year)


def _like_numbers(words: list[str], counts: HostArray) -> HostArray:
    """Which words are numbers, perhaps with a currency, a bound or a unit."""
    alike = _matches(_LIKE_NUMBER.fullmatch, words)
    if alike.any():  # Without a plain number, "<=50K" and ">50K" are two categories.
        alike |= _matches(_BOUND.fullmatch, words)
    forms = [_DIGITS.sub("#", word.lower().replace("#", "№")) for word in words]
    common = (form for form, _ in Counter(forms).most_common(_FEW_UNITS) if form != "#")
    units = {form for form in common if _QUANTITY.fullmatch(form) and not _NAME.search(form)}
    with_unit = _matches(units.__contains__, forms)
    # "36 months" and "60 months" lose nothing as categories, and seats "12A" and "12F" are codes.
    quantities = list(compress(words, with_unit.tolist()))
    are_codes = sum(len(unit) == 2 and unit[1].isalpha() for unit in units) > 1
    are_many = len(quantities) > 2 * _FEW_WORDS and not are_codes
    are_measured = are_many or any(map(_MEASURED.search, quantities))
    is_whole = counts[alike | with_unit].sum() >= 0.8 * counts.sum() or len({*forms}) <= _FEW_UNITS
    return alike | with_unit if are_measured and is_whole else alike


def _floats(texts: list[str]) -> HostArray | None:
    """All the texts at once, if `float` reads them as `parse_number` would."""
    spelled = map(_AS_NAN.get, map(str.lower, texts), texts)
    try:
        floats = np.fromiter(map(float, spelled), np.float64, len(texts))
    except ValueError:
        return None
    return None if exceeds_float64(floats) or "_" in "".join(texts) else floats


def _stripped(cells: Cells) -> list[str]:
    return list(map(as_ascii, map(str, cells.values.tolist())))


def _matches(test: Callable[[str], Any], texts: Iterable[str]) -> HostArray:
    return np.fromiter(map(bool, map(test, texts)), bool)


def _mostly(alike: HostArray, counts: HostArray) -> bool:
    """Whether the other values are strays, rather than the column being a mix of codes."""
    share = counts[alike].sum() / counts.sum()
    few_words = (~alike).sum() <= _FEW_WORDS
    return bool(share >= 0.8 or (few_words and (share > 0.5 or alike.sum() > 2 * _FEW_WORDS)))


def _ambiguous(name: str, holds: str, remedy: str) -> DataError:
    return DataError(
        f"Column {name!r} holds {holds}. Convert the column {remedy}, and leave missing values "
        "empty. If its values are categories, name it in categorical=[...] (--categorical on the "
        "command line)."
    )

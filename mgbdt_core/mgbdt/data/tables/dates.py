"""Read dates and times from text and from Python's objects, and find their time zone."""

import datetime as dt
import re
import zoneinfo
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from statistics import median_low

import numpy as np

from mgbdt.errors import DataError
from mgbdt.types import HostArray

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SHORTEST_MONTH = 28
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_DAY = r"0?[1-9]|[12]\d|3[01]"
_CLOCK = r"(,?[T ]\s*(?P<hour>\d\d?)(?P<rest>.*?)\s*(?P<half>[ap]m)?)?"
_SPELLINGS = [
    re.compile(spelling + _CLOCK, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
        # 1.2.10 is a version, so points need two digits. 20-45-67 is a code.
        r"(?=\d\d\.\d\d|\d+[-/])"
        rf"(?P<one>{_DAY})(?P<mark>[-/.])(?P<other>{_DAY})(?P=mark)(?P<year>\d\d)",
        rf"(?P<day>\d\d?)[ .-]+{_NAME}[ ,.-]+(?P<year>\d\d(\d\d)?)",
        rf"{_NAME}[ .-]+(?P<day>\d\d?)[ ,.-]+(?P<year>\d\d(\d\d)?)",
    )
]
_TIME = re.compile(r"(?P<hour>\d\d?)(?P<rest>:[\d:.]+)\s*(?P<half>[ap]m)?", re.IGNORECASE)
_DAY_OF_YEAR = re.compile(
    rf"(0?[1-9]|1[0-2])/({_DAY})|({_DAY})(/(0?[1-9]|1[0-2])|[ .-]*{_NAME})", re.IGNORECASE
)
_USUAL_YEAR = 1990
"""Two-digit years that show no century are placed within 50 years of this one."""
_ZONE_KEY = re.compile(r"([A-Z]\w+/)+[A-Z][\w+-]+")
_ZONE_SAMPLE = 512


def match_date(text: str) -> re.Match[str] | None:
    """The parts of a text that is laid out as a date, whether or not it is a clear one."""
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


def parse_date(
    text: str, day_first: bool | None = None, middle_year: int | None = None
) -> dt.date | None:
    """The date or time that `text` spells. None if its century or its order is unknown.

    A year of two digits is the one that is nearest to `middle_year`.
    """
    if text[4:5] == text[7:8] == "-" and text[10:11] in "T ":
        with suppress(ValueError):
            return (dt.datetime if text[10:] else dt.date).fromisoformat(text)
    if not (match := match_date(text)):
        return None
    parts = match.groupdict()
    year, is_short = int(parts["year"]), len(parts["year"]) == 2
    if is_short:
        if middle_year is None:
            return None
        year = _nearest_year(year, middle_year)
    if "one" in parts:
        one, other = int(parts["one"]), int(parts["other"])
        # With a short year, 24/01/31 may also be the year, the month and the day.
        is_shown = other > len(_MONTHS) or (one > len(_MONTHS) and not is_short)
        if day_first is None and one != other and not is_shown:
            return None
        is_day = one > other if day_first is None else day_first
        day, month = (one, other) if is_day else (other, one)
    else:
        day, name = int(parts["day"]), parts["month"].lower()
        month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
    written = f"{year:04}-{month:02}-{day:02}"
    try:
        if parts["hour"] is None:
            return dt.date.fromisoformat(written)
        return dt.datetime.fromisoformat(f"{written}T{_iso_time(match)}")
    except ValueError:
        return None


def may_be_date(text: str) -> bool:
    """Whether it is a real date, with the day and the month in one order or the other."""
    return any(parse_date(text, day_first, _USUAL_YEAR) for day_first in (True, False))


def is_day_of_year(text: str) -> bool:
    """Whether it is a day and a month without a year, such as 9/23 or 23 Sep."""
    return bool(_DAY_OF_YEAR.fullmatch(text))


def parse_time(text: str) -> dt.time | None:
    """The time of day that `text` spells, such as 05:30 or 5:30:15 PM."""
    with suppress(ValueError):
        if match := _TIME.fullmatch(text):
            return dt.time.fromisoformat(_iso_time(match))
    return None


def _iso_time(match: re.Match[str]) -> str:
    hour, rest = int(match["hour"]), match["rest"].upper().replace(" ", "").replace("UTC", "Z")
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    return f"{hour:02}{rest}"


def find_order(texts: Sequence[str]) -> bool | None:
    """Whether the day comes before the month, if some date such as 25/12/2023 shows it."""
    for match in filter(None, map(_SPELLINGS[1].fullmatch, texts)):
        if max(one := int(match["one"]), other := int(match["other"])) > len(_MONTHS):
            return one > other
    short = list(filter(None, map(_SPELLINGS[2].fullmatch, texts)))
    ones, others, years = ({int(each[part]) for each in short} for part in ("one", "other", "year"))
    if max(others, default=0) > len(_MONTHS):
        return False
    if max(ones, default=0) <= len(_MONTHS):
        return None
    # In 23/01/05, 23/06/17 and 24/02/28, the last number varies as days do, and the first doesn't.
    ends_like_days = len(ones) < len(years) and years <= set(range(1, 32))
    # Monthly dates vary otherwise: 15/01/01 to 24/12/01 may be firsts, and 31/01/15 is a last.
    may_be_firsts = years == {1} and len(ones) < _SHORTEST_MONTH
    are_lasts = len(ones) > 1 and all(_ends_month(each.string) for each in short)
    return True if are_lasts or not (ends_like_days or may_be_firsts) else None


def _ends_month(text: str) -> bool:
    date = parse_date(text, True, _USUAL_YEAR)
    return date is not None and (date + dt.timedelta(1)).day == 1


def find_middle_year(matches: Iterable[re.Match[str]]) -> int | None:
    """The middle of the shortest run of years that holds all those written with two digits."""
    written = {match["year"] for match in matches}
    short = sorted(int(year) for year in written if len(year) == 2)
    if not short:
        return None
    last, first = max(pairwise([*short, short[0] + 100]), key=lambda pair: pair[1] - pair[0])
    full = [int(year) for year in written if len(year) > 2]
    return _nearest_year((first + last + 101) // 2, median_low(full or [_USUAL_YEAR]))


def median_year(instants: HostArray) -> int:
    middle = len(instants) // 2
    return int(np.partition(instants, middle)[middle].astype("M8[Y]").astype(np.int64)) + 1970


def _nearest_year(digits: int, year: int) -> int:
    return year + (digits - year + 50) % 100 - 50


def instant(moment: dt.date) -> np.datetime64:
    """A date or time as NumPy's, in UTC if it has a zone."""
    if hasattr(moment, "to_datetime64"):  # pandas' times hold nanoseconds.
        return np.datetime64(moment.to_datetime64())
    if isinstance(moment, dt.datetime) and (ahead := moment.utcoffset()) is not None:
        return np.datetime64(moment.replace(tzinfo=None)) - np.timedelta64(ahead)
    return np.datetime64(moment)


def has_zone(moment: object) -> bool:
    return isinstance(moment, dt.datetime) and moment.tzinfo is not None


def fixed_zone(zone: dt.tzinfo | None) -> str | None:
    """A zone that never changes, as "UTC" or "UTC+09:00". Its own name may be any other's."""
    offset = None if zone is None else zone.utcoffset(None)
    return None if offset is None else str(dt.timezone(offset))


def find_zone(moments: Sequence[object], name: str) -> str | None:
    """The times' zone, or their commonest offset, as in "+01:00". None if they have neither."""
    zoned = [each for each in moments if isinstance(each, dt.datetime) and each.tzinfo]
    if not zoned:
        return None
    if len(zoned) < len(moments):
        raise DataError(
            f"Column {name!r} mixes times with and without a time zone, such as {zoned[0]} and "
            f"{next(each for each in moments if not has_zone(each))}. Give them all a zone."
        )
    zone = Counter(str(each.tzinfo) for each in zoned).most_common(1)[0][0]
    usual = next(each for each in zoned if str(each.tzinfo) == zone)
    if isinstance(usual.tzinfo, zoneinfo.ZoneInfo) and usual.tzinfo.key:
        return usual.tzinfo.key
    if not fixed_zone(usual.tzinfo) and (key := _ZONE_KEY.search(zone)):
        return key[0]
    if len({each.utcoffset() for each in zoned}) > 1:
        # Text keeps only the offsets of its zone, which change with summer time.
        sample = sorted(zoned)[:: len(zoned) // _ZONE_SAMPLE + 1]
        for known in _zones():
            if all(each.astimezone(known).utcoffset() == each.utcoffset() for each in sample):
                return known.key
    offset = usual.strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


@cache
def _zones() -> list[zoneinfo.ZoneInfo]:
    keys = sorted(key for key in zoneinfo.available_timezones() if "/" in key)
    return list(map(zoneinfo.ZoneInfo, keys))

"""Read dates and times from text and from Python's objects, and find their time zone."""

import datetime as dt
import re
import zoneinfo
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from mgbdt.errors import DataError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_CLOCK = r"(,?[T ]\s*(?P<hour>\d\d?)(?P<rest>.*?)\s*(?P<half>[ap]m)?)?"
_SPELLINGS = [
    re.compile(spelling + _CLOCK, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
        r"(?P<one>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
        rf"(?P<day>\d\d?)[ .-]+{_NAME}[ ,.-]+(?P<year>\d\d(\d\d)?)",
        rf"{_NAME}[ .-]+(?P<day>\d\d?)[ ,.-]+(?P<year>\d\d(\d\d)?)",
    )
]
_ZONE_KEY = re.compile(r"([A-Z]\w+/)+[A-Z][\w+-]+")
_ZONE_SAMPLE = 512


def match_date(text: str) -> re.Match[str] | None:
    """The parts of a text that is laid out as a date, whether or not it is a clear one."""
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


def parse_date(text: str, day_first: bool | None = None) -> dt.date | None:
    """The date or time that `text` spells. None if its century or its order is unknown."""
    if text[4:5] == text[7:8] == "-" and text[10:11] in "T ":
        with suppress(ValueError):
            return (dt.datetime if text[10:] else dt.date).fromisoformat(text)
    if not (match := match_date(text)):
        return None
    parts = match.groupdict()
    if "one" in parts:
        one, other = int(parts["one"]), int(parts["other"])
        if day_first is None and one != other and max(one, other) <= len(_MONTHS):
            return None
        is_day = one > other if day_first is None else day_first
        day, month = (one, other) if is_day else (other, one)
    else:
        day, name = int(parts["day"]), parts["month"].lower()
        month = int(name) if name.isdigit() else _MONTHS.index(name) + 1
    written = f"{parts['year']}-{month:02}-{day:02}"
    try:
        if parts["hour"] is None:
            return dt.date.fromisoformat(written)
        hour, rest = int(parts["hour"]), parts["rest"].upper().replace(" ", "").replace("UTC", "Z")
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        return dt.datetime.fromisoformat(f"{written}T{hour:02}{rest}")
    except ValueError:
        return None


def find_order(texts: Sequence[str]) -> bool | None:
    """Whether the day comes before the month, if some date such as 25/12/2023 shows it."""
    for match in filter(None, map(_SPELLINGS[1].fullmatch, texts)):
        if max(one := int(match["one"]), other := int(match["other"])) > len(_MONTHS):
            return one > other
    return None


def instant(moment: dt.date) -> np.datetime64:
    """A date or time as NumPy's, in UTC if it has a zone."""
    if hasattr(moment, "to_datetime64"):  # pandas' times hold nanoseconds.
        return np.datetime64(moment.to_datetime64())
    if isinstance(moment, dt.datetime) and (ahead := moment.utcoffset()) is not None:
        return np.datetime64(moment.replace(tzinfo=None)) - np.timedelta64(ahead)
    return np.datetime64(moment)


def has_zone(moment: object) -> bool:
    return isinstance(moment, dt.datetime) and moment.tzinfo is not None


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
    if key := _ZONE_KEY.search(zone):
        return key[0]
    if len({each.utcoffset() for each in zoned}) > 1:
        # Text keeps only the offsets of its zone, which change with summer time.
        sample = sorted(zoned)[:: len(zoned) // _ZONE_SAMPLE + 1]
        for known in _zones():
            if all(each.astimezone(known).utcoffset() == each.utcoffset() for each in sample):
                return known.key
    offset = next(each for each in zoned if str(each.tzinfo) == zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


@cache
def _zones() -> list[zoneinfo.ZoneInfo]:
    keys = sorted(key for key in zoneinfo.available_timezones() if "/" in key)
    return list(map(zoneinfo.ZoneInfo, keys))

"""Read numbers from text. Python's tables and the command line's files both come through here."""

import re
from typing import Literal, TypeAlias

DecimalMark: TypeAlias = Literal[".", ","]

NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
TRUTH = {"true": True, "false": False}
_INTEGER = re.compile(r"[+-]?\d{1,19}")
_AS_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_SEPARATORS = {".": r"[,'’ \xa0\u202f]", ",": r"[.'’ \xa0\u202f]"}
"""What may stand between thousands, beside each decimal mark."""
_GROUPED = {  # India groups its digits in twos above the thousands.
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(({between}\d{{3}})+|(,\d\d)+,\d{{3}})([{mark}]\d+)?")
    for mark, between in _SEPARATORS.items()
}
_ONE_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?", re.IGNORECASE)
_SHOWS_DECIMAL_POINT = re.compile(r"[+-]?([\d,'’\s]*\.\d+|\d+(,\d+){2,})")


def as_ascii(text: str) -> str:
    """Text without the spaces around it, and with ordinary digits, letters and minus signs."""
    text = text.strip()
    return text if text.isascii() else text.translate(_AS_ASCII)


def parse_number(text: str) -> int | float | None:
    """The number that `text` spells, with true and false as 1 and 0."""
    text = as_ascii(text)
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else TRUTH.get(text.lower())


def without_separators(texts: list[str], decimal: DecimalMark | None = None) -> list[str]:
    """A column's texts, with the likes of `2,066.9` and `1 000` as `parse_number` reads them.

    Other texts stay as they are. So does `2,066`, which may be two or two thousand, unless
    `decimal` is given or another text shows that the point marks decimals.
    """
    mark = decimal or "."
    if not re.search(f",|{_SEPARATORS[mark]}", "".join(texts)):
        return texts
    is_unclear = not (decimal or any(map(_SHOWS_DECIMAL_POINT.fullmatch, map(as_ascii, texts))))

    def respell(text: str) -> str:
        plain = as_ascii(text)
        if _ONE_COMMA.fullmatch(plain) and (is_unclear or mark == ","):
            return text if is_unclear else plain.replace(",", ".")
        if _GROUPED[mark].fullmatch(plain):
            return re.sub(_SEPARATORS[mark], "", plain).replace(mark, ".")
        return text

    return list(map(respell, texts))

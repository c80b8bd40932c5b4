"""Tell which class labels stand for a missing one, and which are spellings of one class."""

from collections.abc import Iterable
from typing import Any

from mgbdt.data.tables.text import GAP_WORDS, fold, parse_number

_ANSWERS = frozenset(["yes", "no", "y", "n", "t", "f"])
_MAY_BE_CLASSES = frozenset(["none", "na", "nat", "-", "."])
"""A severity may be "None", a region "NA", and a sign "-"."""
_LONGEST_CODE = 5


def missing_labels(distinct: Iterable[Any]) -> list[Any]:
    """The labels that are None, or a word for a gap such as `NA`, `?` or `nan`."""
    words = {label: "" if label is None else fold(str(label)) for label in distinct}
    others = [str(label) for label, word in words.items() if word not in GAP_WORDS]
    kept: frozenset[str] = frozenset()
    are_answers = all(fold(each) in _ANSWERS or parse_number(each) is not None for each in others)
    if len(others) < 2 or not are_answers:
        are_codes = all(len(each) <= _LONGEST_CODE and each == each.upper() for each in others)
        kept = _MAY_BE_CLASSES if are_codes and not are_answers else _MAY_BE_CLASSES - {"na"}
    return [label for label, word in words.items() if word in GAP_WORDS - kept]


def merge_spellings(labels: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """Each label's first spelling, with a fitted model's `known` classes coming first.

    `Yes` and `yes` are one class, and so are `1` and `1.0`. Case does tell single letters apart.
    """

    def meaning(label: str) -> Any:
        number, word = parse_number(label), fold(label)
        if number is not None:
            return number
        return label if len(word) == 1 and word not in answers else word.rstrip(".") or word

    labels, known = list(labels), dict.fromkeys(known)
    answers = _ANSWERS if {fold(label) for label in labels} <= _ANSWERS | GAP_WORDS else ()
    first: dict[Any, str] = {}
    found = {label: first.setdefault(meaning(label), label) for label in [*known, *labels]}
    return {label: label if label in known else found[label] for label in labels}

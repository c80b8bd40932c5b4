"""Tell which class labels stand for a missing one."""

import re
from collections.abc import Iterable
from typing import Any

from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import GAP_WORDS, fold

ANSWERS = frozenset(["yes", "no", "y", "n", "true", "false", "t", "f"])
_MAY_BE_CLASSES = frozenset(["none", "na", "nat", "-", "."])
"""A severity may be "None", a region "NA", and a sign "-"."""
_REGION = re.compile("[A-Z]{2}|EMEA|APAC|LATAM")


def missing_labels(distinct: Iterable[Any]) -> list[Any]:
    """The labels that are None, or a word for a gap such as `NA`, `?` or `nan`."""
    words = {label: "" if label is None else fold(str(label)) for label in distinct}
    others = [str(label) for label, word in words.items() if word not in GAP_WORDS]
    kept: frozenset[str] = frozenset()
    are_answers = all(fold(each) in ANSWERS or parse_number(each) is not None for each in others)
    if len(others) < 2 or not are_answers:
        are_codes = any(map(_REGION.fullmatch, others))
        kept = _MAY_BE_CLASSES if are_codes and not are_answers else _MAY_BE_CLASSES - {"na"}
    return [label for label, word in words.items() if word in GAP_WORDS - kept]

"""A column of class labels, in which people spell one class in several ways."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.cli.table import TableFile, tidy, trimmed
from mgbdt.data.labels import ANSWERS, missing_labels
from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import fold
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d*)(\.0*)?")


def read_labels(
    table: TableFile, name: str, classes: Sequence[Any], is_partial: bool, is_exact: bool
) -> HostArray:
    """Each row's class. A missing one is None if the labels `is_partial`, and else an error.

    A label that spells one of a fitted model's `classes` becomes that class.
    """
    values = table.text(name).to_pylist()
    if table.is_text:  # Texts that look the same come back as the first of them was written.
        first: dict[str | None, str | None] = {}
        values = list(map(first.setdefault, values, trimmed(table.cells[name]).to_pylist()))
    counts = Counter(values)
    missing = [value for value in missing_labels(counts) if value not in classes]
    if missing and not is_partial:
        raise table.unusable(name, values, missing[0], "a label")
    labels = [value for value in counts if value not in missing]
    read: dict[Any, Any] = {label: label for label in labels}
    if len(classes):
        read = {label: class_of(label, classes) for label in labels}
    elif table.is_text:
        if not is_exact:
            read = _merged(name, sorted(labels, key=lambda label: -counts[label]))
        if all(map(_PLAIN_INTEGER.fullmatch, read.values())):
            read = {label: int(kept) for label, kept in read.items()}
    return np.array([read.get(value) for value in values], object)


def _key(label: Any) -> Any:
    """What all spellings of a label have in common."""
    number = parse_number(text := fold(str(label)))
    return text.rstrip(". ") if number is None else number


def _merged(name: str, labels: list[str]) -> dict[str, str]:
    """Map each label to its first spelling, or refuse two that may well be different classes."""
    spellings: dict[Any, str] = {}
    are_answers = all(label.lower() in ANSWERS for label in labels)
    for label in labels:
        first = spellings.setdefault(_key(label), label)
        pair = (first, label)
        # Case tells a from A, and the genotype Aa from AA.
        are_words = all(sum(map(str.isalpha, each)) > 2 and _has_usual_case(each) for each in pair)
        if not (first == label or are_answers or are_words or all(map(_WHOLE.fullmatch, pair))):
            raise DataError(
                f"Column {name!r} holds both {first!r} and {label!r}, which may be one class or "
                f"two. If they are one, write them alike. If not, pass --exact-labels."
            )
    return {label: spellings[_key(label)] for label in labels}


def _has_usual_case(text: str) -> bool:
    return all(word.isupper() or word[1:] == word[1:].lower() for word in re.split(r"[\W_]", text))


def class_of(label: Any, classes: Sequence[Any]) -> Any:
    """The class that a label spells, or else the label itself."""
    for key in (str, lambda each: tidy(str(each)), _key):
        if len(found := [each for each in classes if key(each) == key(label)]) == 1:
            return found[0]
    return label

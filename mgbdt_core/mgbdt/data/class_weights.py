"""Turn a classifier's `class_weight` into a weight for each label."""

import warnings
from typing import Any

import numpy as np

from mgbdt.data.examples import LabelWeights
from mgbdt.data.tables.numerals import parse_number
from mgbdt.data.tables.text import fold
from mgbdt.errors import SpecError
from mgbdt.types import HostArray


def weigh_classes(class_weight: Any, distinct: HostArray, totals: HostArray) -> LabelWeights:
    """`distinct` has the training labels, and `totals` the sample weight of each."""
    labels = distinct.tolist()
    if class_weight == "balanced":
        return dict(zip(labels, 1 / np.where(totals > 0, totals, 1), strict=True))
    if not isinstance(class_weight, dict):
        raise SpecError(f'class_weight is "balanced" or a dict, not {class_weight!r}.')
    # A config file's keys are text, whatever the labels are.
    by_name = {str(label): label for label in labels}
    by_label = {by_name.get(key, key): value for key, value in class_weight.items()}
    _check_absent_classes(by_label, labels)
    return {label: by_label[label] for label in labels if label in by_label}


def _check_absent_classes(by_label: LabelWeights, labels: list[Any]) -> None:
    """A fold may lack a class that has a weight. Object only if another class was likely meant."""
    absent = [key for key in by_label if key not in labels]
    unweighted = [label for label in labels if label not in by_label]
    if not (absent and unweighted):
        return
    matches_nothing = len(absent) >= len(unweighted) == len(labels) > 1
    spellings = {fold(str(label)) for label in unweighted}
    for key in absent:
        if isinstance(labels[0], str):
            is_other_type = not isinstance(key, str)
        else:
            is_other_type = isinstance(key, str) and parse_number(key) is None
        if matches_nothing or is_other_type or fold(str(key)) in spellings:
            raise SpecError(f"class_weight names {key!r}, which is not among {labels}.")
    warnings.warn(
        f"class_weight names {absent[0]!r}, which is not among {labels}. That is harmless if these "
        "rows just lack that class; otherwise check its spelling.",
        stacklevel=2,
    )

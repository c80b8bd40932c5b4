"""Inner splits of the training rows."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from mgbdt.data.copies import find_copies
from mgbdt.data.numbering import number_values
from mgbdt.errors import DataError, SpecError
from mgbdt.runtime import Key
from mgbdt.types import HostArray

Fold: TypeAlias = tuple[HostArray, HostArray]
"""The numbers of the rows to train on, and of those to validate on."""


def make_folds(
    cv: Any,
    inputs: HostArray,
    y: HostArray,
    is_class: bool,
    groups: HostArray | None,
    counted: HostArray,
    key: Key,
    found: HostArray | None = None,
) -> list[Fold]:
    """Split the rows where `counted`. `cv` is a number of folds, a splitter or a list of splits.

    Without `groups`, a number of folds keeps whole those that were `found`, or else copies.
    """
    if isinstance(cv, Integral):
        _require_two(int(cv))
        kept, y = np.flatnonzero(counted), y[counted]
        if groups is not None:
            units = _number_groups(groups[kept])
        elif found is not None:
            units = number_values(found[kept])[1]
        else:
            units = find_copies(inputs[kept], key.child("groups"))
        dealt = _deal(units, y if is_class else None, int(cv), key, must_deal=groups is not None)
        return [(kept[train], kept[valid]) for train, valid in dealt]
    every, splitter = np.arange(len(y)), check_cv(cv)
    if groups is None and _takes_groups(splitter):
        groups = found
    try:
        folds = [
            (every[train][counted[train]], every[valid][counted[valid]])
            for train, valid in splitter.split(inputs, y, groups)
        ]
    except IndexError as error:
        raise SpecError(f"cv names rows that X doesn't have: {error}.") from None
    if not folds or any(len(train) == 0 for train, _ in folds):
        raise SpecError("cv must give at least one split, and rows to train on in each.")
    return folds


def period_folds(
    periods: HostArray, classes: HostArray | None, counted: HostArray, n_folds: int
) -> list[Fold]:
    """Deal periods out to the folds in turn, from the last but one backward.

    The first fold, which a single member gets, thus trains on the newest rows and validates on
    those just before. A class that only one fold has is never held out.
    """
    _require_two(n_folds)
    n_folds, rows = min(n_folds, periods.max() + 1), np.flatnonzero(counted)
    fold = (periods.max() - 1 - periods[rows]) % n_folds
    if classes is not None:
        present = np.unique(classes[rows] * n_folds + fold) // n_folds
        fold[np.bincount(present)[classes[rows]] == 1] = -1
    folds = [(rows[fold != number], rows[fold == number]) for number in range(n_folds)]
    return [each for each in folds if len(each[1])] or folds[:1]


def fullest(folds: list[Fold], is_by_time: bool = False) -> list[Fold]:
    """The one fold for a single member: the first that trains on about the most rows."""
    if is_by_time:
        return folds[:1]
    most = max((len(train) for train, _ in folds), default=0)
    return [fold for fold in folds if len(fold[0]) >= 0.95 * most][:1]


def leaves_rows_out(folds: list[Fold]) -> bool:
    """Whether some folds don't use all the rows that others do, as a time series' don't."""
    return len({len(train) + len(valid) for train, valid in folds}) > 1


def _require_two(n_folds: int) -> None:
    if n_folds < 2:
        raise SpecError(f"cv must be at least 2, not {n_folds}.")


def _takes_groups(splitter: Any) -> bool:
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _number_groups(groups: HostArray) -> HostArray:
    distinct, numbers, _ = number_values(groups)
    if len(distinct) < 2:
        raise DataError("groups holds one group, but validation needs at least two.")
    return numbers


def _deal(
    units: HostArray, classes: HostArray | None, n_folds: int, key: Key, must_deal: bool
) -> list[Fold]:
    """Deal whole units out to the folds, class by class and largest first."""
    sizes = np.bincount(units)
    first = np.full(len(sizes), len(units))
    np.minimum.at(first, units, np.arange(len(units)))
    classes = np.zeros(len(units), np.intp) if classes is None else classes
    order = np.argsort(key.generator().random(len(first)))
    order = order[np.lexsort((-sizes[order], classes[first][order]))]
    # A unit that holds a whole class always trains, if that leaves any group to validate on.
    n_classes = classes.max() + 1
    holders, held = np.divmod(number_values(units * n_classes + classes)[0], n_classes)
    dealt = order[~np.isin(order, holders[np.bincount(held)[held] == 1])]
    dealt = order if must_deal and not len(dealt) else dealt
    if len(first) < len(units) and classes.any():
        # A fold of one class would reward any model that predicts it, so groups get fewer folds.
        by_class = np.sort(np.bincount(classes[first[dealt]], minlength=2))
        n_folds = min(n_folds, int(by_class[-2])) if by_class[-2] > 1 else n_folds
    fold_of_unit = np.full(len(first), -1)
    fold_of_unit[dealt] = np.arange(len(dealt)) % n_folds
    fold = fold_of_unit[units]
    return [
        (np.flatnonzero(fold != number), np.flatnonzero(fold == number))
        for number in range(max(1, min(n_folds, len(dealt))))
    ]

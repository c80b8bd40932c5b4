"""Turn float64 thresholds into float32 ones, with no row changing sides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
from mgbdt.types import HostArray

_DOWN, _UP = np.float32(-np.inf), np.float32(np.inf)


def round_down(thresholds: ArrayLike) -> HostArray:
    """The float32 thresholds that split float32 inputs just as these do."""
    exact = np.asarray(thresholds, np.float64)
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        return np.where(nearest > exact, np.nextafter(nearest, _DOWN), nearest)


def narrow_thresholds(trees: Sequence[Tree]) -> tuple[list[Tree], dict[int, HostArray]]:
    """For a library that compares in float64: float32 trees, and the `cuts` for their `Reader`.

    Rounding alone would carry a value such as 0.1 across a threshold of 0.1.
    """
    if not trees:
        return [], {}
    feature = np.concatenate([np.asarray(tree.feature, int) for tree in trees])
    exact = np.concatenate([np.asarray(tree.threshold, np.float64) for tree in trees])
    order = np.argsort(feature, kind="stable")
    columns, starts = np.unique(feature[order], return_index=True)
    narrow, cuts = np.empty(len(exact), np.float32), {}
    for column, splits in zip(columns.tolist(), np.split(order, starts)[1:], strict=True):
        cuts[column], places = np.unique(exact[splits], return_inverse=True)
        narrow[splits] = _stand_ins(cuts[column])[places]
    parts = np.split(narrow, np.cumsum([np.size(tree.feature) for tree in trees])[:-1])
    return [replace(tree, threshold=part) for tree, part in zip(trees, parts, strict=True)], cuts


def narrow_values(values: HostArray, cuts: HostArray) -> HostArray:
    """The float32 nearest each float64 value that stays between the same two narrowed cuts."""
    stand_ins, place = _stand_ins(cuts), np.searchsorted(cuts, values)
    with np.errstate(over="ignore"):
        lowest = np.append(_DOWN, np.nextafter(stand_ins, _UP))
        return np.clip(values.astype(np.float32), lowest[place], np.append(stand_ins, _UP)[place])


def _stand_ins(cuts: HostArray) -> HostArray:
    """A different float32 for each of some rising cuts. Those too close together move up."""
    rounded = round_down(cuts)
    # Without their sign, floats are ordered as their bits are.
    ranks: HostArray = np.abs(rounded).view(np.int32) * np.where(rounded < 0, -1, 1)
    steps = np.arange(len(cuts))
    ranks = np.maximum.accumulate(ranks - steps) + steps
    if ranks[-1] > _UP.view(np.int32):
        raise SpecError("This model splits on values beyond ±3.4e38, the range of float32.")
    stand_ins: HostArray = np.copysign(np.abs(ranks).astype(np.int32).view(np.float32), ranks)
    return stand_ins.astype(np.float32)

"""The part of the input space that each leaf covers, and which leaves touch."""

from typing import NamedTuple

import numpy as np

from mgbdt.forest import Tree
from mgbdt.runtime.jit import kernel
from mgbdt.types import HostArray


class Boxes(NamedTuple):
    """A leaf's rows have `lower < x <= upper`, or a missing value where `gaps` is true.

    Each has the shape (leaves, columns). Under a split on a set of categories, the box is the
    smallest that holds the leaf. Where no number reaches a leaf, `lower` is above `upper`.
    """

    lower: HostArray
    upper: HostArray
    gaps: HostArray


class Geometry:
    """The boxes of one tree's splits and leaves, in the inputs that it tests."""

    def __init__(self, tree: Tree) -> None:
        self._inputs, self._feature = np.unique(np.asarray(tree.feature), return_inverse=True)
        self._threshold = np.maximum(np.asarray(tree.threshold, np.float64), -1e300)
        self._n_splits, children = len(self._feature), np.asarray(tree.children, np.intp)
        self._children = np.where(children < 0, self._n_splits + ~children, children)
        shape = self._n_splits + np.shape(tree.values)[0], len(self._inputs)
        self._boxes = Boxes(np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape, bool))
        missing_left = np.array(tree.missing_left)
        _fill_boxes(self._feature, self._threshold, missing_left, self._children, *self._boxes)

    def leaf_boxes(self, inputs: HostArray) -> Boxes:
        """The leaves' boxes in these inputs."""
        is_tested = np.isin(inputs, self._inputs)
        places, found = np.searchsorted(self._inputs, inputs[is_tested]), []
        for part, anything in zip(self._boxes, (-np.inf, np.inf, True), strict=True):
            found.append(np.full((len(part) - self._n_splits, len(inputs)), anything))
            found[-1][:, is_tested] = part[self._n_splits :, places]
        return Boxes(*found)

    def neighbours(self, tested: int) -> HostArray:
        """Rows of two leaves, such that raising one input can take a row from the first straight
        into the second."""
        if tested not in self._inputs:
            return np.empty((0, 2), np.intp)
        column, (lower, upper, gaps) = np.searchsorted(self._inputs, tested), self._boxes
        splits = np.flatnonzero(self._feature == column)
        cuts = self._threshold[splits]
        splits = splits[(lower[splits, column] < cuts) & (cuts < upper[splits, column])]
        # Each row follows two points that are equal but for lying on either side of its split.
        walks = np.column_stack([self._children[splits], splits])
        while (walks[:, :2] < self._n_splits).any():
            for side, goes_right in enumerate((np.greater, np.greater_equal)):
                is_open = walks[:, side] < self._n_splits
                moving = walks[is_open]
                nodes = moving[:, side]
                is_free = self._feature[nodes] != column
                right = goes_right(self._threshold[moving[:, 2]], self._threshold[nodes]) | is_free
                others = moving[is_free]
                others[:, side] = self._children[others[:, side], 0]
                moving[:, side] = self._children[nodes, right.astype(np.intp)]
                walks = np.concatenate([walks[~is_open], moving, others])
            one, other = walks[:, 0], walks[:, 1]
            meet = np.maximum(lower[one], lower[other]) < np.minimum(upper[one], upper[other])
            meet |= gaps[one] & gaps[other]
            meet[:, column] = True
            walks = _distinct(walks[meet.all(axis=1)], len(lower))
        pairs = _distinct(walks[:, :2], len(lower)) - self._n_splits
        return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def _distinct(rows: HostArray, n_nodes: int) -> HostArray:
    keys = np.ravel_multi_index(tuple(rows.T), (n_nodes,) * rows.shape[1])
    return np.asarray(rows[np.unique(keys, return_index=True)[1]])


@kernel
def _fill_boxes(
    feature: HostArray,
    threshold: HostArray,
    missing_left: HostArray,
    children: HostArray,
    lower: HostArray,
    upper: HostArray,
    gaps: HostArray,
) -> None:
    """Widen each node's box, which starts empty, to hold what each of its parents sends it."""
    for column in range(lower.shape[1]):
        lower[0, column], upper[0, column], gaps[0, column] = -np.inf, np.inf, True
        for split in range(len(feature)):
            for side in range(2):
                low, high, gap = lower[split, column], upper[split, column], gaps[split, column]
                if feature[split] == column:
                    low = max(low, threshold[split]) if side else low
                    high = high if side else min(high, threshold[split])
                    gap = gap and missing_left[split] != side
                child = children[split, side]
                gaps[child, column] |= gap
                if low < high:
                    lower[child, column] = min(lower[child, column], low)
                    upper[child, column] = max(upper[child, column], high)

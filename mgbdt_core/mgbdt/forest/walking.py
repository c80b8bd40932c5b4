"""Follow each row's path down each tree."""

import numpy as np

from mgbdt.forest.unrolling import Leaves, Splits
from mgbdt.runtime.jit import kernel, subroutine
from mgbdt.types import HostArray

_ROWS_IN_STEP = 64


@subroutine
def _walk(splits: Splits, tree: int, inputs: HostArray, first: int, reached: HostArray) -> None:
    """Move the rows from `first` on from the children in `reached`, until each is at a ~leaf.

    They descend in step, so their loads overlap.
    """
    split_offsets, feature, threshold, missing_left, children = splits
    root, all_ended = split_offsets[tree], 0
    while all_ended >= 0:
        all_ended = -1
        for row in range(len(reached)):
            at = np.int64(reached[row])
            ended = at >> 63  # A mask, as a branch on it couldn't be predicted.
            split = np.uint64(root + (at & ~ended))
            value = inputs[np.uint64(first + row), np.uint32(feature[split])]
            side = np.uint64(value > threshold[split])
            if np.isnan(value):
                side = np.uint64(not missing_left[split])
            reached[row] = at = at & ended | children[split, side] & ~ended
            all_ended &= at


@kernel
def add_by_walking(splits: Splits, leaves: Leaves, inputs: HostArray, outputs: HostArray) -> None:
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, first_output, width, values = leaves
    for row in range(len(inputs)):
        for tree in range(len(width)):
            root = split_offsets[tree]
            at = 0 if split_offsets[tree + 1] > root else -1
            while at >= 0:
                split = np.uint64(root + at)
                value = inputs[row, np.uint32(feature[split])]
                left = (value <= threshold[split]) | (np.isnan(value) & missing_left[split])
                at = children[split, np.uint8(not left)]
            source = value_offsets[tree] + ~at * width[tree]
            for output in range(width[tree]):
                outputs[row, first_output[tree] + output] += values[source + output]


def find_leaves(splits: Splits, inputs: HostArray, found: HostArray) -> None:
    """Write each row's leaf in each tree."""
    _find_leaves(splits, inputs, found, np.empty(_ROWS_IN_STEP, np.int32))


@kernel
def _find_leaves(splits: Splits, inputs: HostArray, found: HostArray, buffer: HostArray) -> None:
    split_offsets = splits[0]
    for first in range(0, len(inputs), len(buffer)):
        reached = buffer[: len(inputs) - first]
        for tree in range(found.shape[1]):
            has_splits = split_offsets[tree + 1] > split_offsets[tree]
            for row in range(len(reached)):
                reached[row] = has_splits - 1
            if has_splits:
                _walk(splits, tree, inputs, first, reached)
            for row in range(len(reached)):
                found[first + row, tree] = ~reached[row]


def add_plainly(splits: Splits, leaves: Leaves, inputs: HostArray, outputs: HostArray) -> None:
    """`add_by_walking` in NumPy: a row at a time, down all the trees at once."""
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, first_output, width, values = leaves
    trees = np.repeat(np.arange(len(width)), width)
    within = np.arange(len(trees)) - (np.cumsum(width) - width)[trees]
    for row, sums in zip(inputs, outputs, strict=True):
        at = np.where(np.diff(split_offsets) > 0, 0, -1)
        while len(active := np.flatnonzero(at >= 0)):
            split = split_offsets[active] + at[active]
            value = row[feature[split]]
            left = (value <= threshold[split]) | (np.isnan(value) & missing_left[split])
            at[active] = children[split, 1 - left]
        sources = value_offsets[:-1] + ~at * width
        np.add.at(sums, first_output[trees] + within, values[sources[trees] + within])

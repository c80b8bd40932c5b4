"""Lay trees out for blocks of rows: each top as a complete tree, and the rest as steps."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray

BLOCK = 64
"""The rows that go down a tree together."""
TOP_DEPTH = 5
"""The most levels that are unrolled. Past them, following one path is cheaper than testing all."""
LEFT, SLOT, GAP_SLOT, THRESHOLD, PAYLOAD = range(5)
LOWEST_KEY, HIGHEST_KEY = -(2**31), 2**31 - 1
_PLACES = 2 << TOP_DEPTH

Splits: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray, HostArray]
"""split_offsets, feature, threshold, missing_left, children."""
Leaves: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray]
"""value_offsets, first_output, width, values."""


class Unrolled(NamedTuple):
    """A forest as `add_by_blocks` reads it. Values are kept as their bits, and a threshold as the
    lowest key that goes right.

    A *slot* is where a split's column starts in a block. Its *gap slot* is in the block's second
    copy if NaN goes left. A *link* is `2 * split + side`, counted within its tree. A leaf's
    *payload* is its value if the tree has one output, and else `~leaf`.
    """

    used: HostArray
    """The columns that are read."""
    depth: HostArray
    """Each tree's unrolled levels."""
    below: HostArray
    """The levels that it has under those."""
    offsets: HostArray
    """Where its 2**depth entries start in `tops`."""
    tops: HostArray
    """From each tree's entry 1, its splits in heap order. `PAYLOAD` has its ends from left to
    right, which are links if there are levels below. Each left end is XORed with its sibling."""
    steps: HostArray
    """For each link of such a tree, the split that it leads to, with its `LEFT` link. Every row
    fails the test of a leaf, and so comes back to the same link."""


def unroll(splits: Splits, leaves: Leaves) -> Unrolled:
    """Lay out a forest's trees."""
    feature, full = splits[1], np.ones(len(splits[0]) - 1, np.int64)
    _measure(splits, np.empty(len(feature), np.int32), full)
    depth = np.minimum(full, TOP_DEPTH)
    below, sizes = full - depth, 1 << depth
    is_used = np.bincount(feature, minlength=1) > 0
    is_used[0] = True  # Dummy splits read the first slot, so there must be one.
    tops = np.zeros((5, sizes.sum()), np.int32)
    steps = np.empty((5, 2 * len(feature) * below.any()), np.int32)
    found = Unrolled(is_used.nonzero()[0], depth, below, sizes.cumsum() - sizes, tops, steps)
    _fill(_as_bits(splits), _as_bits(leaves), BLOCK * (is_used.cumsum() - 1), found)
    return found


@subroutine
def key_of(bits: int) -> int:
    """An integer that orders as the float32 of these bits does, and is quicker to compare."""
    return bits if bits >= 0 else LOWEST_KEY - bits


def _as_bits(arrays: tuple[HostArray, ...]) -> Any:
    return tuple(each.view(np.int32) if each.dtype == np.float32 else each for each in arrays)


@kernel
def _measure(splits: Splits, height: HostArray, depth: HostArray) -> None:
    """Find each tree's depth."""
    split_offsets, _, _, _, children = splits
    for tree in range(len(depth)):
        root = split_offsets[tree]
        for split in range(split_offsets[tree + 1] - 1, root - 1, -1):
            left, right = children[split, 0], children[split, 1]
            below = max(
                height[root + left] if left >= 0 else 0, height[root + right] if right >= 0 else 0
            )
            height[split] = depth[tree] = below + 1


@kernel
def _fill(splits: Splits, leaves: Leaves, slots: HostArray, unrolled: Unrolled) -> None:
    """`slots` has each column's."""
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, _, width, values = leaves
    used, depth, below, offsets, tops, steps = unrolled
    reached, through = raw.on_stack(tops, _PLACES), raw.on_stack(tops, _PLACES)
    second_copy = len(used) * BLOCK
    for tree in range(len(depth)):
        root, start, size = split_offsets[tree], offsets[tree], 1 << depth[tree]
        n_splits, has_values = split_offsets[tree + 1] - root, width[tree] == 1
        reached[1] = 0 if n_splits else -1
        for place in range(1, size):
            at = reached[place]
            for side in range(2):  # An early leaf fills both sides of a dummy split.
                reached[2 * place + side] = children[root + at, side] if at >= 0 else at
                through[2 * place + side] = 2 * at + side if at >= 0 else through[place]
            if at >= 0:
                tops[SLOT, start + place] = slot = slots[feature[root + at]]
                tops[GAP_SLOT, start + place] = slot + second_copy * missing_left[root + at]
                tops[THRESHOLD, start + place] = key_of(threshold[root + at]) + 1
        for place in range(size):
            end = through[size + place] if below[tree] else reached[size + place]
            is_value = has_values and end < 0
            tops[PAYLOAD, start + place] = values[value_offsets[tree] + ~end] if is_value else end
        for place in range(start, start + size, 2):
            tops[PAYLOAD, place] ^= tops[PAYLOAD, place + 1]
        for link in range(2 * n_splits if below[tree] else 0):
            at, place = children[root + (link >> 1), link & 1], 2 * root + link
            split, is_value = root + max(at, 0), has_values and at < 0
            steps[LEFT, place] = 2 * at if at >= 0 else link - 1
            steps[SLOT, place] = slot = slots[feature[split]]
            steps[GAP_SLOT, place] = slot + second_copy * missing_left[split]
            steps[THRESHOLD, place] = key_of(threshold[split]) + 1 if at >= 0 else LOWEST_KEY
            steps[PAYLOAD, place] = values[value_offsets[tree] + ~at] if is_value else at

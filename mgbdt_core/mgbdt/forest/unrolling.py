"""Rewrite the top of each tree as a complete one, so that its splits can be tested at once."""

from typing import TypeAlias

import numpy as np

from mgbdt.runtime.jit import kernel
from mgbdt.types import HostArray

MAX_UNROLLED_DEPTH = 6
"""Past this, walking one path is cheaper than testing every split."""
TOP_DEPTH = 5
"""The levels that are unrolled in a deeper tree."""

Splits: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray, HostArray]
"""split_offsets, feature, threshold, missing_left, children."""
Leaves: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray]
"""value_offsets, first_output, width, values."""
Unrolled: TypeAlias = tuple[
    HostArray, HostArray, HostArray, HostArray, HostArray, HostArray, HostArray
]
"""used, depth, is_deep, offsets, slots, thresholds, payload.

`used` lists the columns that are read. A tree with d unrolled levels owns 2**d entries of the last
three from its offset: its splits in heap order from entry 1, and its ends from left to right.
`slots[0]` is a split's place in `used`; `slots[1]` adds `len(used)` where NaN goes left. A payload
is a leaf's value if the tree has one output and isn't deep, and else the bits of a child.
"""


def unroll(splits: Splits, leaves: Leaves) -> Unrolled:
    """The tops of a forest's trees, as the predictor reads them."""
    depth = np.ones(len(splits[0]) - 1, np.int64)
    _measure(splits, np.empty(len(splits[1]), np.int8), depth)
    is_deep = depth > MAX_UNROLLED_DEPTH
    depth[is_deep] = TOP_DEPTH
    ends = (1 << depth).cumsum()
    offsets, total = ends - (1 << depth), int(ends[-1]) if len(ends) else 0
    feature, missing_left, payload = np.zeros((3, total), np.int32)
    thresholds = np.zeros(total, np.float32)
    _fill(splits, leaves, depth, is_deep, offsets, feature, missing_left, thresholds, payload)
    is_used = np.bincount(feature) > 0
    used = is_used.nonzero()[0]
    slots = np.empty((2, total), np.int32)
    slots[0] = (is_used.cumsum() - 1)[feature]
    slots[1] = slots[0] + len(used) * missing_left
    return used, depth, is_deep, offsets, slots, thresholds, payload.view(np.float32)


@kernel
def _measure(splits: Splits, height: HostArray, depth: HostArray) -> None:
    """Find each tree's depth, up to one more than is unrolled."""
    split_offsets, _, _, _, children = splits
    for tree in range(len(depth)):
        root = split_offsets[tree]
        for split in range(split_offsets[tree + 1] - 1, root - 1, -1):
            left, right = children[split, 0], children[split, 1]
            below = max(
                height[root + left] if left >= 0 else 0, height[root + right] if right >= 0 else 0
            )
            height[split] = depth[tree] = min(below, MAX_UNROLLED_DEPTH) + 1


@kernel
def _fill(
    splits: Splits,
    leaves: Leaves,
    depth: HostArray,
    is_deep: HostArray,
    offsets: HostArray,
    heap_feature: HostArray,
    heap_missing_left: HostArray,
    heap_threshold: HostArray,
    payload: HostArray,
) -> None:
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, _, width, values = leaves
    reached = np.empty(2 << MAX_UNROLLED_DEPTH, np.int32)
    for tree in range(len(depth)):
        root, start, size = split_offsets[tree], offsets[tree], 1 << depth[tree]
        reached[1] = 0 if split_offsets[tree + 1] > root else -1
        for place in range(1, size):
            if reached[place] < 0:  # An early leaf fills both sides of a dummy split.
                reached[2 * place] = reached[2 * place + 1] = reached[place]
                continue
            split = root + reached[place]
            heap_feature[start + place] = feature[split]
            heap_missing_left[start + place] = missing_left[split]
            heap_threshold[start + place] = threshold[split]
            reached[2 * place], reached[2 * place + 1] = children[split, 0], children[split, 1]
        for place in range(size):
            child = reached[size + place]
            if width[tree] == 1 and not is_deep[tree]:
                child = np.float32(values[value_offsets[tree] + ~child]).view(np.int32)
            payload[start + place] = child

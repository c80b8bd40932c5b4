"""Rewrite shallow trees as complete ones, so that the predictor can test all splits at once."""

from typing import TypeAlias

import numpy as np

from mgbdt.runtime.jit import kernel
from mgbdt.types import HostArray

MAX_UNROLLED_DEPTH = 6
"""Past this, walking one path is cheaper than testing every split."""
DEEP = MAX_UNROLLED_DEPTH + 1

Splits: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray, HostArray]
"""split_offsets, feature, threshold, missing_left, children."""
Leaves: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray]
"""value_offsets, first_output, width, values."""
Unrolled: TypeAlias = tuple[HostArray, HostArray, HostArray, HostArray, HostArray, HostArray]
"""used, depth, offsets, slots, thresholds, payload.

`used` lists the columns that unrolled trees read. A tree of depth d owns 2**d entries of the last
three from its offset: its splits in heap order from entry 1, and its leaves from left to right.
`slots[0]` is a split's place in `used`; `slots[1]` adds `len(used)` where NaN goes left. A
payload is a leaf's value if the tree has one output, and else the leaf's number.
"""


def unroll(splits: Splits, leaves: Leaves) -> Unrolled:
    depth = _depths(splits)
    depth[np.diff(leaves[0]) > 2**24] = DEEP  # float32 couldn't hold its leaf numbers.
    sizes = np.where(depth == DEEP, 0, 1 << depth)
    offsets = np.cumsum(sizes) - sizes
    total = int(sizes.sum())
    feature, missing_left = np.zeros(total, np.int32), np.zeros(total, np.int32)
    thresholds, payload = np.zeros(total, np.float32), np.zeros(total, np.float32)
    _fill(splits, leaves, depth, offsets, feature, missing_left, thresholds, payload)
    is_used = np.bincount(feature) > 0
    used = np.flatnonzero(is_used)
    slot = (np.cumsum(is_used, dtype=np.int32) - 1)[feature]
    slots = np.stack([slot, slot + len(used) * missing_left])
    return used, depth, offsets, slots, thresholds, payload


@kernel
def _depths(splits: Splits) -> HostArray:
    """Each tree's depth, from 1 to `DEEP`."""
    split_offsets, _, _, _, children = splits
    depth = np.ones(len(split_offsets) - 1, np.int64)
    height = np.empty(len(children), np.int8)
    for tree in range(len(depth)):
        root = split_offsets[tree]
        for split in range(split_offsets[tree + 1] - 1, root - 1, -1):
            left, right = children[split, 0], children[split, 1]
            below = max(
                height[root + left] if left >= 0 else 0, height[root + right] if right >= 0 else 0
            )
            height[split] = depth[tree] = min(below + 1, DEEP)
    return depth


@kernel
def _fill(
    splits: Splits,
    leaves: Leaves,
    depth: HostArray,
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
        if depth[tree] == DEEP:
            continue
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
            leaf = ~reached[size + place]
            if width[tree] == 1:
                payload[start + place] = values[value_offsets[tree] + leaf]
            else:
                payload[start + place] = leaf

"""Trees as growers write them, and their conversion to a `Forest`."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mgbdt.forest import Forest
from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.plan import TreePlan


class Heap(NamedTuple):
    """Arrays indexed by round, tree and node. The root is node 1, and node i has 2i and 2i + 1."""

    column: HostArray
    """int32: the column that a node splits on, or -1."""
    code: HostArray
    """uint8: codes from 1 to this go left."""
    missing_left: HostArray
    values: HostArray
    """float32. A leaf's outputs stand at the place of its leftmost descendant at full depth."""


Splits: TypeAlias = tuple[Any, Any, Any]
"""Pointers to one tree's `column`, `code` and `missing_left`."""


@subroutine
def splits_of(heap: Heap, step: int, tree: int) -> Splits:
    at = (step * heap.column.shape[1] + tree) * heap.column.shape[2]
    return (
        raw.pointer(heap.column, at),
        raw.pointer(heap.code, at),
        raw.pointer(heap.missing_left, at),
    )


@subroutine
def exists(columns: Any, node: int) -> bool:
    return node == 1 or columns[node >> 1] >= 0


def empty_heap(plan: TreePlan) -> Heap:
    shape = (len(plan.row_keys), plan.n_trees, 2**plan.max_depth)
    return Heap(
        np.full(shape, -1, np.int32),
        np.zeros(shape, np.uint8),
        np.zeros(shape, np.bool_),
        np.zeros((*shape, plan.tree_width), np.float32),
    )


def to_forest(heap: Heap, edges: HostArray, n_outputs: int) -> Forest:
    """The trees of a heap, with thresholds in place of codes."""
    rounds, n_trees, _, width = heap.values.shape
    first_output = np.arange(rounds * n_trees) % n_trees * width
    widths = np.minimum(width, n_outputs - first_output)
    is_split = heap.column >= 0
    n_splits, split_offsets = is_split.sum(axis=2).ravel(), np.zeros(len(widths) + 1, np.int64)
    n_splits.cumsum(out=split_offsets[1:])
    feature = heap.column[is_split]
    children = np.empty((len(feature), 2), np.int32)
    values = np.empty((n_splits + 1) @ widths, np.float32)
    _link(heap.column, heap.values, widths, children, values)
    return Forest(
        n_inputs=len(edges),
        base=np.zeros(n_outputs),
        first_output=first_output,
        width=widths,
        split_offsets=split_offsets,
        leaf_offsets=split_offsets + np.arange(len(split_offsets)),
        feature=feature,
        threshold=edges[feature, heap.code[is_split] - 1],
        missing_left=heap.missing_left[is_split],
        children=children,
        values=values,
        is_sound=True,
    )


@subroutine
def leaf_place(node: int, size: int) -> int:
    """Where a leaf's values stand, in a heap with `size` places."""
    while node < size:
        node *= 2
    return node - size


@kernel
def _link(
    column: HostArray, leaves: HostArray, widths: HostArray, children: HostArray, values: HostArray
) -> None:
    """Number splits and leaves in heap order."""
    rounds, n_trees, size = column.shape
    split, filled = 0, 0
    for index in range(rounds * n_trees):
        step, tree = divmod(index, n_trees)
        n_splits, n_leaves = 1, 0
        for node in range(size):
            if node > 0 and column[step, tree, node] < 0:
                continue
            # Node 0 stands for the root's parent, and has only the child 1.
            for child in range(max(2 * node, 1), 2 * node + 2):
                if child < size and column[step, tree, child] >= 0:
                    number = n_splits
                    n_splits += node > 0
                else:
                    number = ~n_leaves
                    n_leaves += 1
                    place = leaf_place(child, size)
                    for output in range(widths[index]):
                        values[filled + output] = leaves[step, tree, place, output]
                    filled += widths[index]
                if node > 0:
                    children[split, child % 2] = number
            split += node > 0

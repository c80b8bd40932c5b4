"""Checks that keep a bad index away from the kernels, which check nothing."""

from typing import TYPE_CHECKING

import numpy as np

from mgbdt.runtime.jit import kernel
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.forest.forest import Forest

_FAULTS = (
    "",
    "a tree's offsets run backwards, or it has no leaf",
    "a tree adds to outputs that don't exist",
    "a split reads a column that doesn't exist",
    "a threshold is NaN",
    "a child is neither a later split nor a leaf of its tree",
    "the number of values doesn't match the leaves",
    "a leaf or the base is not finite",
)


def check_structure(forest: "Forest") -> None:
    if type(forest.n_inputs) is not int or not 0 < forest.n_inputs < 2**30:
        raise ValueError(f"Invalid forest: n_inputs is {forest.n_inputs!r}.")
    n_trees, n_splits = forest.width.size, forest.feature.size
    shapes = {
        "base": (max(forest.base.size, 1),),
        "first_output": (n_trees,),
        "width": (n_trees,),
        "split_offsets": (n_trees + 1,),
        "leaf_offsets": (n_trees + 1,),
        "feature": (n_splits,),
        "threshold": (n_splits,),
        "missing_left": (n_splits,),
        "children": (n_splits, 2),
        "values": (forest.values.size,),
    }
    for name, shape in shapes.items():
        if (found := getattr(forest, name).shape) != shape:
            raise ValueError(f"Invalid forest: {name} has shape {found}, not {shape}.")
    if fault := _find_fault(forest):
        raise ValueError(f"Invalid forest: {_FAULTS[fault]}.")


def _find_plainly(forest: "Forest") -> int:
    splits, leaves, width = forest.split_offsets, forest.leaf_offsets, forest.width
    if splits[0] != 0 or leaves[0] != 0 or splits[-1] != len(forest.feature):
        return 1
    # Offsets that fall could wrap around to a difference that looks right.
    if np.any((splits[1:] < splits[:-1]) | (leaves[1:] <= leaves[:-1]) | (np.diff(leaves) > 2**31)):
        return 1
    first, n_splits, n_leaves = forest.first_output, np.diff(splits), np.diff(leaves)
    if np.any((width < 1) | (first < 0) | (first + width.astype(np.int64) > len(forest.base))):
        return 2
    if np.sum(n_leaves * width, dtype=np.float64) != len(forest.values):
        return 6
    if not (np.isfinite(forest.values).all() and np.isfinite(forest.base).all()):
        return 7
    if np.any((forest.feature < 0) | (forest.feature >= forest.n_inputs)):
        return 3
    if np.isnan(forest.threshold).any():
        return 4
    children, tree = forest.children.T, np.repeat(np.arange(len(width)), n_splits)
    is_leaf = (-n_leaves[tree] <= children) & (children < 0)
    is_later = (np.arange(len(tree)) - splits[tree] < children) & (children < n_splits[tree])
    return 0 if np.all(is_leaf | is_later) else 5


@with_stand_in(_find_plainly, most_rows=None)
def _find_fault(forest: "Forest") -> int:
    """A place in `_FAULTS`. A fit makes thousands of small forests, so kernels pay."""
    return _check_trees(
        forest.split_offsets, forest.leaf_offsets, forest.first_output, forest.width,
        forest.base, forest.values, len(forest.feature),
    ) or _check_splits(
        forest.split_offsets, forest.leaf_offsets, forest.feature, forest.threshold,
        forest.children, forest.n_inputs,
    )  # fmt: skip


@kernel
def _check_trees(
    split_offsets: HostArray,
    leaf_offsets: HostArray,
    first_output: HostArray,
    width: HostArray,
    base: HostArray,
    values: HostArray,
    n_splits: int,
) -> int:
    if split_offsets[0] != 0 or leaf_offsets[0] != 0 or split_offsets[-1] != n_splits:
        return 1
    n_values = 0
    for tree in range(len(width)):
        if split_offsets[tree + 1] < split_offsets[tree]:
            return 1
        if not leaf_offsets[tree] < leaf_offsets[tree + 1] <= leaf_offsets[tree] + 2**31:
            return 1
        if width[tree] < 1 or not 0 <= first_output[tree] <= len(base) - width[tree]:
            return 2
        n_values += (leaf_offsets[tree + 1] - leaf_offsets[tree]) * width[tree]
        if n_values > len(values):
            return 6
    if n_values != len(values):
        return 6
    for numbers in (values, base):
        for number in numbers:
            if not np.isfinite(number):
                return 7
    return 0


@kernel
def _check_splits(
    split_offsets: HostArray,
    leaf_offsets: HostArray,
    feature: HostArray,
    threshold: HostArray,
    children: HostArray,
    n_inputs: int,
) -> int:
    for tree in range(len(split_offsets) - 1):
        root, stop = split_offsets[tree], split_offsets[tree + 1]
        n_leaves = leaf_offsets[tree + 1] - leaf_offsets[tree]
        for split in range(root, stop):
            if not 0 <= feature[split] < n_inputs:
                return 3
            if np.isnan(threshold[split]):
                return 4
            for side in range(2):
                child = children[split, side]
                if not ((-n_leaves <= child) & (child < 0)) | (
                    (split < root + child) & (root + child < stop)
                ):
                    return 5
    return 0

"""Checks that keep a bad index away from the kernels, which check nothing."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mgbdt.forest.forest import Forest


def find_fault(forest: "Forest") -> str | None:
    """What is wrong with a forest's shapes or indices, if anything."""
    if type(forest.n_inputs) is not int or not 0 < forest.n_inputs < 2**30:
        return f"n_inputs is {forest.n_inputs!r}"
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
            return f"{name} has shape {found}, not {shape}"
    return _find_bad_index(forest)


def _find_bad_index(forest: "Forest") -> str | None:
    splits, leaves, width = forest.split_offsets, forest.leaf_offsets, forest.width
    first, n_splits, n_leaves = forest.first_output, np.diff(splits), np.diff(leaves)
    # Offsets that fall could wrap around to a difference that looks right.
    are_backwards = (splits[1:] < splits[:-1]) | (leaves[1:] <= leaves[:-1]) | (n_leaves > 2**31)
    if splits[0] != 0 or leaves[0] != 0 or splits[-1] != len(forest.feature) or are_backwards.any():
        return "a tree's offsets run backwards, or it has no leaf"
    if np.any((width < 1) | (first < 0) | (first + width.astype(np.int64) > len(forest.base))):
        return "a tree adds to outputs that don't exist"
    if np.sum(n_leaves * width, dtype=np.float64) != len(forest.values):
        return "the number of values doesn't match the leaves"
    if np.any((forest.feature < 0) | (forest.feature >= forest.n_inputs)):
        return "a split reads a column that doesn't exist"
    if np.isnan(forest.threshold).any():
        return "a threshold is NaN"
    children, tree = forest.children.T, np.repeat(np.arange(len(width)), n_splits)
    is_leaf = (-n_leaves[tree] <= children) & (children < 0)
    is_later = (np.arange(len(tree)) - splits[tree] < children) & (children < n_splits[tree])
    if not np.all(is_leaf | is_later):
        return "a child is neither a later split nor a leaf of its tree"
    return None

"""A forest's arrays in fewer bytes, and back without loss."""

import numpy as np

from mgbdt.forest import Forest
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray, State

FEWEST_PACKED = 1000
"""Fewer splits than this save too little to be packed."""
_BYTES_PER_SPLIT = 128
"""The most that unpacking one takes."""


def pack_forest(forest: Forest) -> State:
    state: State = {"n_inputs": forest.n_inputs, **forest.arrays()}
    if len(forest.feature) >= FEWEST_PACKED:
        # Thresholds are edges of bins, so the same few tests recur.
        pairs = forest.feature.astype(np.int64) << 32 | forest.threshold.view(np.uint32)
        _, firsts, tests = np.unique(pairs, return_index=True, return_inverse=True)
        if 2 * len(firsts) < len(tests):
            state |= {name: state[name][firsts] for name in ("feature", "threshold")}
            state["tests"] = tests
        state["missing_left_bits"] = np.packbits(state.pop("missing_left"))
        is_leaf = forest.children < 0
        if np.array_equal(_in_order(is_leaf, forest.split_offsets), forest.children):
            del state["children"]
            state["leaf_bits"] = np.packbits(is_leaf)
    narrow = {"feature", "children", "tests"}
    return {name: _narrowest(value) if name in narrow else value for name, value in state.items()}


def unpack_forest(state: State) -> Forest:
    state, n_splits = dict(state), len(state["tests" if "tests" in state else "feature"])
    if "missing_left_bits" in state:
        require_memory(n_splits * _BYTES_PER_SPLIT, "it", "Check that it is a model file.")
        state["missing_left"] = _flags(state.pop("missing_left_bits"), n_splits)
    if (tests := state.pop("tests", None)) is not None:
        state |= {name: state[name].take(tests) for name in ("feature", "threshold")}
    if "leaf_bits" in state:
        is_leaf = _flags(state.pop("leaf_bits"), 2 * n_splits).reshape(-1, 2)
        state["children"] = _in_order(is_leaf, state["split_offsets"])
    return Forest(**state, is_sound=False)  # Stated, so that a file can't turn the check off.


def _in_order(is_leaf: HostArray, split_offsets: HostArray) -> HostArray:
    """The children of trees whose splits and leaves are numbered as they are first mentioned."""
    flags, places = is_leaf.ravel(), np.arange(is_leaf.size)
    starts = 2 * split_offsets[np.searchsorted(split_offsets, places // 2, "right") - 1]
    earlier = np.cumsum(flags) - flags
    leaves = earlier - earlier[starts]
    children: HostArray = np.where(flags, ~leaves, places - starts - leaves + 1)
    return children.reshape(-1, 2)


def _flags(bits: HostArray, count: int) -> HostArray:
    if bits.shape != ((count + 7) // 8,):
        raise ValueError("a forest's flags don't match its splits")
    return np.unpackbits(bits, count=count).view(np.bool_)


def _narrowest(integers: HostArray) -> HostArray:
    """In the smallest signed type that holds them. A `Forest` widens them again."""
    least = min(integers.min(initial=-1), ~integers.max(initial=0))
    return integers.astype(np.min_scalar_type(least))

"""`Forest`: an additive ensemble of trees, as flat arrays."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.errors import DataError
from mgbdt.forest import walking
from mgbdt.forest.unrolling import Leaves, Splits, Unrolled, unroll
from mgbdt.forest.validation import find_fault
from mgbdt.runtime.jit import read_only
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.runtime.threads import parallel_map, row_ranges, thread_budget
from mgbdt.types import HostArray

_FEWEST_IN_BLOCKS = 6
"""Fewer rows than this are cheaper to walk than to pad to a block."""


@dataclass(frozen=True)
class Tree:
    """One tree, as a backend or an importer describes it.

    Split 0 is the root, and a tree of one leaf has no splits. A row goes to `children[s, 0]` if
    float32 `x[feature[s]] <= threshold[s]`, or if that value is NaN and `missing_left[s]`. A child
    is the number of a later split, or `~leaf`. Splits may share a child, which is how a few
    thresholds express a test on a set of categories.
    """

    feature: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    children: ArrayLike
    values: ArrayLike
    """Shape (leaves, width): what each leaf adds to outputs `first_output` and onward."""
    first_output: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """Predicts `base` plus one leaf of each tree. It is checked when made, and never changes.

    The arrays are those of `Tree`, joined end to end. Tree `t` owns the splits from
    `split_offsets[t]` and the leaves from `leaf_offsets[t]`, and numbers its children from there.
    """

    n_inputs: int
    base: HostArray = field(metadata={"dtype": np.float32})
    first_output: HostArray = field(metadata={"dtype": np.int32})
    width: HostArray = field(metadata={"dtype": np.int32})
    split_offsets: HostArray = field(metadata={"dtype": np.int64})
    leaf_offsets: HostArray = field(metadata={"dtype": np.int64})
    feature: HostArray = field(metadata={"dtype": np.int32})
    threshold: HostArray = field(metadata={"dtype": np.float32})
    missing_left: HostArray = field(metadata={"dtype": np.bool_})
    children: HostArray = field(metadata={"dtype": np.int32})
    values: HostArray = field(metadata={"dtype": np.float32})
    is_sound: InitVar[bool] = False
    """Skip the check of indices, which the caller has built right. A fit makes many forests."""

    def __post_init__(self, is_sound: bool) -> None:
        for item in fields(self)[1:]:
            array = np.array(getattr(self, item.name), item.metadata["dtype"], order="C")
            array.flags.writeable = False
            object.__setattr__(self, item.name, array)
        if not is_sound and (fault := find_fault(self)):
            raise ValueError(f"Invalid forest: {fault}.")
        if not (np.isfinite(self.values).all() and np.isfinite(self.base).all()):
            raise ValueError("Invalid forest: a leaf or the base is not finite.")

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], n_inputs: int, base: ArrayLike) -> "Forest":
        """`base` has one entry for each output."""
        values = [np.asarray(tree.values) for tree in trees]
        if any(leaves.ndim != 2 for leaves in values):
            raise ValueError("A tree's values must have the shape (leaves, width).")
        return cls(
            n_inputs=n_inputs,
            base=np.asarray(base),
            first_output=np.array([tree.first_output for tree in trees]),
            width=np.array([leaves.shape[1] for leaves in values]),
            split_offsets=offsets([np.size(tree.feature) for tree in trees]),
            leaf_offsets=offsets([len(leaves) for leaves in values]),
            feature=_join([tree.feature for tree in trees]),
            threshold=_join([tree.threshold for tree in trees]),
            missing_left=_join([tree.missing_left for tree in trees]),
            children=_join([tree.children for tree in trees]).reshape(-1, 2),
            values=_join(values),
        )

    @classmethod
    def concatenate(cls, forests: Sequence["Forest"]) -> "Forest":
        """One forest that predicts the sum of `forests`."""
        if len({(forest.n_inputs, forest.n_outputs) for forest in forests}) != 1:
            raise ValueError("Only forests with the same inputs and outputs can be joined.")
        if len(forests) == 1:
            return forests[0]
        arrays = {}
        for name in forests[0].arrays():
            parts = [getattr(forest, name) for forest in forests]
            if name == "base":
                arrays[name] = np.sum(parts, axis=0)
            elif name.endswith("_offsets"):
                arrays[name] = offsets(np.concatenate([part[1:] - part[:-1] for part in parts]))
            else:
                arrays[name] = np.concatenate(parts)
        return cls(forests[0].n_inputs, **arrays, is_sound=True)

    @property
    def n_outputs(self) -> int:
        """The number of outputs that the trees add to."""
        return len(self.base)

    @property
    def n_trees(self) -> int:
        """The number of trees."""
        return len(self.width)

    @property
    def n_leaves(self) -> int:
        """The number of leaves in all the trees."""
        return int(self.leaf_offsets[-1])

    @cached_property
    def value_offsets(self) -> HostArray:
        """Where each tree's leaves start in `values`."""
        return offsets((self.leaf_offsets[1:] - self.leaf_offsets[:-1]) * self.width)

    def arrays(self) -> dict[str, HostArray]:
        """The arrays that hold the trees, by name."""
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    def tree(self, index: int) -> Tree:
        """One tree, by its position."""
        splits = slice(*self.split_offsets[index : index + 2])
        values = self.values[slice(*self.value_offsets[index : index + 2])]
        return Tree(
            self.feature[splits],
            self.threshold[splits],
            self.missing_left[splits],
            self.children[splits],
            values.reshape(-1, self.width[index]),
            int(self.first_output[index]),
        )

    def with_values(self, values: ArrayLike, base: ArrayLike | None = None) -> "Forest":
        """The same trees with other leaves."""
        base = self.base if base is None else np.asarray(base)
        return replace(self, values=np.asarray(values), base=base)

    def scaled(self, factors: HostArray) -> "Forest":
        """The same trees, with each output multiplied by its own factor."""
        trees = np.repeat(np.arange(self.n_trees), np.diff(self.value_offsets))
        places = (np.arange(len(trees)) - self.value_offsets[trees]) % self.width[trees]
        values = self.values * factors[self.first_output[trees] + places]
        return self.with_values(values, self.base * factors)

    def predict(self, X: ArrayLike, n_jobs: int | None = -1) -> HostArray:
        """Raw scores: float32, of shape (rows, outputs)."""
        inputs = self._read(X)
        outputs = np.tile(self.base, (len(inputs), 1))
        with thread_budget(n_jobs):
            self.accumulate(inputs, outputs)
        return outputs

    def accumulate(self, X: ArrayLike, outputs: HostArray) -> None:
        """Add the trees' leaves (not `base`) to `outputs`, in place and in tree order."""
        inputs = self._read(X)
        expected = ((len(inputs), self.n_outputs), np.dtype(np.float32), True)
        if (outputs.shape, outputs.dtype, outputs.flags.c_contiguous) != expected:
            raise ValueError(f"outputs must be a C-ordered float32 array of shape {expected[0]}.")
        _add_trees(inputs, self, outputs)

    def apply(self, X: ArrayLike, n_jobs: int | None = -1) -> HostArray:
        """Each row's leaf in each tree, shape (rows, trees). Add `leaf_offsets[:-1]` to number
        the leaves across the whole forest."""
        inputs = self._read(X)
        leaves = np.empty((len(inputs), self.n_trees), np.int32)

        def find(span: tuple[int, int]) -> None:
            walking.find_leaves(self._flat[0], inputs[slice(*span)], leaves[slice(*span)])

        with thread_budget(n_jobs):
            parallel_map(find, row_ranges(len(inputs), 10 * self.n_trees))
        return leaves

    def _read(self, X: ArrayLike) -> HostArray:
        inputs = read_only(X)
        if inputs.ndim != 2 or inputs.shape[1] != self.n_inputs:
            raise DataError(
                f"This forest takes rows of {self.n_inputs} columns, not shape {inputs.shape}."
            )
        return inputs

    @cached_property
    def _flat(self) -> tuple[Splits, Leaves]:
        return (
            (self.split_offsets, self.feature, self.threshold, self.missing_left, self.children),
            (self.value_offsets, self.first_output, self.width, self.values),
        )

    @cached_property
    def _unrolled(self) -> Unrolled:
        return unroll(*self._flat)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.n_inputs, *self.arrays().values())

    def __repr__(self) -> str:
        return f"Forest({self.n_trees} trees, {self.n_inputs} inputs, {self.n_outputs} outputs)"


def _add_plainly(inputs: HostArray, forest: Forest, outputs: HostArray) -> None:
    splits, leaves = forest._flat
    walking.add_plainly(splits, leaves, inputs, outputs)


@with_stand_in(_add_plainly)
def _add_trees(inputs: HostArray, forest: Forest, outputs: HostArray) -> None:
    if len(inputs) < _FEWEST_IN_BLOCKS:
        walking.add_by_walking(*forest._flat, inputs, outputs)
        return
    from mgbdt.forest.blocks import add_by_blocks  # It imports Numba.

    arrays = (*forest._flat, forest._unrolled)

    def add(span: tuple[int, int]) -> None:
        add_by_blocks(*arrays, inputs[slice(*span)], outputs[slice(*span)])

    parallel_map(add, row_ranges(len(inputs), 2 * forest.n_trees + forest.n_inputs))


def offsets(sizes: ArrayLike) -> HostArray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _join(parts: Sequence[ArrayLike]) -> HostArray:
    return np.concatenate([np.ravel(part) for part in parts]) if parts else np.empty(0)

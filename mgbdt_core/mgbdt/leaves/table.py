"""`LeafTable`: which leaves some rows fall in, and how to write a change into those leaves."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import null_space, orth

from mgbdt.errors import SpecError, TooLargeError
from mgbdt.forest.forest import offsets
from mgbdt.leaves.boxes import Boxes, Geometry
from mgbdt.leaves.operators import LeafSums
from mgbdt.leaves.view import Block, LeafView
from mgbdt.registry.manager import suggest
from mgbdt.runtime import available_threads
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray

BYTES_PER_ROW_AND_TREE = 12
MAX_PAIRS = 2_000_000


class IdleTreesError(SpecError):
    """None of a model's trees can move its prediction."""


class _Reach(NamedTuple):
    """How one tree's outputs reach the scores."""

    gain: HostArray
    inverse: HostArray
    directions: HostArray
    """Orthonormal columns: the ways in which a leaf can move the scores."""


class LeafTable:
    """A model's leaves on some rows, numbered across its blocks, in the units of its scores.

    Attributes
    ----------
    values : ndarray of shape (leaves, scores)
        What each leaf adds. A change of the leaves is a vector in the order of `values.ravel()`.
    offsets : ndarray of shape (trees + 1,)
        Where each tree's leaves start.
    leaves : ndarray of shape (rows, trees)
        Each row's leaf in each tree.
    shares : ndarray of shape (rows, trees), or None
        How much of its leaf's value each row gets, if some get less than all.
    predictions : ndarray of shape (rows, scores)
        The model's scores, plus `offset`.
    """

    def __init__(self, model: LeafView, X: Any, offset: Any = None) -> None:
        self.model, self._blocks = model, model.blocks(X)
        if not any(block.gain.any() and block.forest.n_trees for block in self._blocks):
            raise IdleTreesError(
                "No tree has any weight in this model's prediction, so there is no leaf to "
                "correct. An MGBDT model with preset='residual' or 'paper' always has some."
            )
        self._movers = [self._reaches(block) for block in self._blocks]
        values = [block.forest.tree(tree).values @ own.gain for block, tree, own in self._trees()]
        if not values:
            raise IdleTreesError(
                "With several targets, only trees with vector leaves can be corrected."
            )
        self.values: HostArray = np.concatenate(values)
        self.offsets = offsets([len(part) for part in values])
        n_rows = len(self._blocks[0].inputs)
        require_memory(
            BYTES_PER_ROW_AND_TREE * n_rows * len(values),
            f"The leaves of {len(values):,} trees on {n_rows:,} rows",
            "Use fewer of either.",
        )
        found = [_apply(*each) for each in zip(self._blocks, self._movers, strict=True)]
        self.leaves: HostArray = found[0] if len(found) == 1 else np.hstack(found)
        self.leaves += self.offsets[:-1].astype(np.int32)
        self.predictions = model.scores(X, offset)
        self.shares: HostArray | None = None
        if shares := [block.shares for block in self._blocks if block.shares is not None]:
            self.shares = np.column_stack(shares).repeat(list(map(len, self._movers)), axis=1)
        self._pairs: dict[int, HostArray] = {}

    @property
    def n_trees(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sums(self) -> LeafSums:
        """Maps a change of the leaves to the change of each row's scores."""
        return LeafSums(self.leaves, len(self.values), self.values.shape[1], self.shares)

    @cached_property
    def directions(self) -> Any:
        """A sparse matrix whose orthonormal columns span the changes that the leaves can make."""
        if self.values.shape[1] == 1:
            return sparse.eye_array(len(self.values), format="csr")
        ways = zip(np.diff(self.offsets), self._trees(), strict=True)
        each = [sparse.kron(sparse.eye_array(n), own.directions, "coo") for n, (*_, own) in ways]
        return sparse.csr_array(sparse.block_diag(each))

    def find(self, column: str | int) -> int:
        """The number of a column, from its name or else its position."""
        names, text = list(map(str, self.model.columns)), str(column)
        for spelling in (text, text.replace(" ", "_")):  # LightGBM writes spaces so.
            if spelling in names:
                return names.index(spelling)
        if isinstance(self.model.columns[0], str) and text.isdecimal() and int(text) < len(names):
            return int(text)
        raise SpecError(f"The model has no column {column!r}.{suggest(text, names)}")

    def column(self, column: str | int) -> HostArray:
        """A numeric column of the rows, as the trees and their boxes have it."""
        return self._blocks[0].inputs[:, self._input(self._blocks[0], self.find(column))]

    def boxes(self, *columns: str | int) -> Boxes:
        """Each leaf's box in these numeric columns."""
        numbers = list(map(self.find, columns))
        each = [
            Geometry(block.forest.tree(tree)).leaf_boxes(
                np.array([self._input(block, number) for number in numbers])
            )
            for block, tree, _ in self._trees()
        ]
        return Boxes(*map(np.concatenate, zip(*each, strict=True)))

    def neighbours(self, number: int) -> HostArray:
        """Rows of two leaves of one tree, such that raising the column of this number can take a
        row from the first straight into the second."""
        if number not in self._pairs:
            self._pairs[number] = self._touching(lambda block: {self._input(block, number): 1})
        return self._pairs[number]

    @cached_property
    def grown_in_order(self) -> HostArray:
        """Rows of a lesser and a greater leaf, under the signs that the trees were grown with."""
        return self._touching(lambda block: {at: s for at, s in enumerate(block.signs or ()) if s})

    def promised_signs(self, number: int) -> list[int]:
        """The model's own monotone constraint on the column of this number, if it has one."""
        block = self._blocks[0]
        grown = [block.signs[block.places[number]]] if block.signs else []
        return list(self.model.monotone.get(number, grown))

    def folded(self, change: HostArray) -> LeafView:
        """A new model whose leaves add `change`, of the shape of `values`, to its scores."""
        parts = iter(np.split(change.reshape(self.values.shape), self.offsets[1:-1]))
        edited = []
        for block, movers in zip(self._blocks, self._movers, strict=True):
            values, starts = block.forest.values.astype(np.float64), block.forest.value_offsets
            for tree, own in movers.items():
                values[starts[tree] : starts[tree + 1]] += (next(parts) @ own.inverse).ravel()
            if self.holds_probabilities:
                values = np.maximum(values, 0)
            edited.append(values.astype(np.float32))
        return self.model.with_values(edited)

    @property
    def holds_probabilities(self) -> bool:
        """Whether the model averages probabilities, which its leaves must then remain."""
        return self.model.link.name == "identity" and self.model.link.classes is not None

    def _trees(self) -> Iterator[tuple[Block, int, _Reach]]:
        for block, movers in zip(self._blocks, self._movers, strict=True):
            yield from ((block, tree, own) for tree, own in movers.items())

    def _touching(self, signs: Callable[[Block], Mapping[int, int]]) -> HostArray:
        found, count = [np.empty((0, 2), np.intp)], 0
        for start, (block, tree, _) in zip(self.offsets, self._trees(), strict=False):
            if not (wanted := signs(block)):
                continue
            geometry = Geometry(block.forest.tree(tree))
            for tested, sign in wanted.items():
                found.append(start + geometry.neighbours(tested)[:, ::sign])
                count += len(found[-1])
            if count > MAX_PAIRS:
                raise TooLargeError(
                    f"To keep a column monotone, over {MAX_PAIRS:,} pairs of leaves would have to "
                    "be ordered. Use fewer or smaller trees."
                )
        return np.concatenate(found)

    def _input(self, block: Block, number: int) -> int:
        if block.places[number] < 0:
            raise SpecError(
                f"The trees don't split on the column {self.model.columns[number]!r} simply as a "
                "number: it holds categories, or they read features that were made from it."
            )
        return int(block.places[number])

    def _reaches(self, block: Block) -> dict[int, _Reach]:
        """The trees that can be corrected. A regressor's must move each target separately."""
        forest, n_scores, able = block.forest, block.gain.shape[1], {}
        spans = list(zip(forest.first_output.tolist(), forest.width.tolist(), strict=True))
        for first, width in set(spans):
            gain = block.gain[first : first + width]
            directions = orth(gain.T)
            if directions.shape[1] == n_scores:
                keeps_sum = self.holds_probabilities and n_scores > 1
                directions = null_space(np.ones((1, n_scores))) if keeps_sum else np.eye(n_scores)
            elif self.model.link.classes is None or not gain.any():
                continue
            able[first, width] = _Reach(gain, np.linalg.pinv(gain), directions)
        return {tree: able[span] for tree, span in enumerate(spans) if span in able}


def _apply(block: Block, movers: dict[int, _Reach]) -> HostArray:
    leaves = block.forest.apply(block.inputs, available_threads())
    return leaves if len(movers) == block.forest.n_trees else leaves.take(list(movers), axis=1)

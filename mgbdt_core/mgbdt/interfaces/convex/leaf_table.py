"""`LeafTable`: where rows fall in a model's trees, and the way back into its leaves."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest.forest import offsets
from mgbdt.interfaces.convex.leaves import Block, LeafView
from mgbdt.runtime import available_threads
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray

BYTES_PER_ROW_AND_TREE = 48


class IdleTreesError(SpecError):
    """None of a model's trees can move its prediction."""


class LeafTable:
    """A model's leaves on some rows, numbered across its blocks, in the target's units.

    A tree takes part if it can move each target separately.
    """

    def __init__(self, model: LeafView, X: Any) -> None:
        self.model, self._blocks = model, model.blocks(X)
        if not any(block.gain.any() and block.forest.n_trees for block in self._blocks):
            raise IdleTreesError(
                "No tree has any weight in this model's prediction, so there is no leaf to "
                "correct. An MGBDT model with preset='residual' or 'paper' always has some."
            )
        self._movers = [_movers(block) for block in self._blocks]
        values = [
            block.forest.tree(tree).values @ gain
            for block, movers in zip(self._blocks, self._movers, strict=True)
            for tree, (gain, _) in movers.items()
        ]
        if not values:
            raise IdleTreesError(
                "With several targets, only trees with vector leaves can be corrected."
            )
        self.values: HostArray = np.concatenate(values)
        self.offsets = offsets([len(part) for part in values])
        n_rows = len(self._blocks[0].inputs)
        require_memory(
            BYTES_PER_ROW_AND_TREE * n_rows * len(values),
            f"The kernel of {len(values):,} trees on {n_rows:,} rows",
            "Use fewer of either.",
        )
        found = [
            block.forest.apply(block.inputs, available_threads()).take(list(movers), axis=1)
            for block, movers in zip(self._blocks, self._movers, strict=True)
        ]
        self.leaves: HostArray = np.hstack(found) + self.offsets[:-1].astype(np.int32)
        self.predictions = model.predict(X)

    def folded(self, change: HostArray) -> LeafView:
        """A new model whose leaves add `change`, of shape (leaves, targets), to its prediction."""
        parts = iter(np.split(change, self.offsets[1:-1]))
        edited = []
        for block, movers in zip(self._blocks, self._movers, strict=True):
            values, starts = block.forest.values.astype(np.float64), block.forest.value_offsets
            for tree, (_, inverse) in movers.items():
                values[starts[tree] : starts[tree + 1]] += (next(parts) @ inverse).ravel()
            edited.append(values.astype(np.float32))
        return self.model.with_values(edited)


def _movers(block: Block) -> dict[int, tuple[HostArray, HostArray]]:
    """The gain of each tree that takes part, and its pseudo-inverse."""
    spans = list(zip(block.forest.first_output.tolist(), block.forest.width.tolist(), strict=True))
    gains = {(first, width): block.gain[first : first + width] for first, width in set(spans)}
    able = {
        span: (gain, np.linalg.pinv(gain))
        for span, gain in gains.items()
        if np.linalg.matrix_rank(gain) == gain.shape[1]
    }
    return {tree: able[span] for tree, span in enumerate(spans) if span in able}

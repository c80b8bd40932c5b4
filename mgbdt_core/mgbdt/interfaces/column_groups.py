"""`ColumnGroups`: the sets of a layer's inputs that interaction constraints let act together."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mgbdt.data.features import Features
from mgbdt.forest import Forest
from mgbdt.runtime import Key
from mgbdt.specs import Growth, Interactions
from mgbdt.types import Array

Inputs = tuple[int, ...]
"""Positions among a layer's inputs."""


@dataclass(frozen=True)
class ColumnGroups:
    """A model's interaction constraints, for a layer whose inputs are these features."""

    interactions: Interactions
    features: Features

    def within(self, columns: frozenset[int]) -> Inputs:
        """The inputs that depend on no other columns of the user's table than these."""
        return tuple(at for at, x in enumerate(self.features) if columns.issuperset(x.sources))

    def grow(
        self,
        boost: Callable[[Inputs | None, Array, Growth, Key], Forest],
        predict: Callable[[Forest], Array],
        residuals: Array,
        growth: Growth,
        key: Key,
    ) -> Forest:
        """Trees that each read one group. `boost` grows them on some of the inputs, or on all.

        First, shallow trees on all inputs show which groups gain the most, and are thrown away.
        """
        shallow = growth.model_copy(update={"max_depth": min(2, growth.max_depth)})
        free, grown = boost(None, residuals, shallow, key.child("free")), list[Forest]()
        for shown, rounds in self._suggested_by(free, growth.rounds, key.child("groups")).items():
            if grown:
                residuals = residuals - predict(grown[-1])
            # A tree samples as many columns as a free one would, so a small group stays whole.
            share = min(1, growth.column_fraction * free.n_inputs / len(shown))
            own = growth.model_copy(update={"rounds": rounds, "column_fraction": share})
            trees = boost(shown, residuals, own, key.child("group", len(grown)))
            places = np.take(shown, trees.feature)
            grown.append(replace(trees, n_inputs=free.n_inputs, feature=places))
        return Forest.concatenate(grown)

    def _suggested_by(self, free: Forest, count: int, key: Key) -> Counter[Inputs]:
        """Share out `count` rounds among the groups, as the top splits of free trees ask for."""
        random, shares = key.generator(), Counter[Inputs]()
        splits = [each for each in np.split(free.feature, free.split_offsets[1:-1]) if len(each)]
        splits = splits or [random.integers(len(self.features), size=1)]
        for tree in np.resize(random.permutation(len(splits)), count):
            root, *below = splits[tree].tolist()
            columns = frozenset[int]()
            for at in (root, *random.permutation(below)):
                if self.interactions.allows(wider := columns.union(self.features[at].sources)):
                    columns = wider
            around = [each for each in self.interactions.groups if columns <= each] or [columns]
            shares[self.within(around[random.integers(len(around))])] += 1
        return shares

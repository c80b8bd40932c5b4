"""`ColumnGroups`: the sets of a layer's inputs that interaction constraints let act together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mgbdt.data.features import Features
from mgbdt.forest import Forest
from mgbdt.runtime import Key
from mgbdt.specs import Interactions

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

    def suggested_by(self, free: Forest, count: int, key: Key) -> Counter[Inputs]:
        """Share out `count` trees among the groups, as the top splits of free trees ask for."""
        random, chosen = key.generator(), Counter[frozenset[int]]()
        splits = [each for each in np.split(free.feature, free.split_offsets[1:-1]) if len(each)]
        splits = splits or [random.integers(len(self.features), size=1)]
        for tree in np.resize(random.permutation(len(splits)), count):
            root, *below = splits[tree].tolist()
            columns = frozenset[int]()
            for at in (root, *random.permutation(below)):
                if self.interactions.allows(wider := columns.union(self.features[at].sources)):
                    columns = wider
            around = [each for each in self.interactions.groups if columns <= each] or [columns]
            chosen[around[random.integers(len(around))]] += 1
        shares = Counter[Inputs]()
        for columns, n_trees in chosen.items():
            shares[self.within(columns)] += n_trees
        return shares

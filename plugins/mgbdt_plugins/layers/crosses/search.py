"""Choose the combinations and pairs of columns whose cells explain a booster's residuals."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

import numpy as np

from mgbdt.data.cell_means import cell_sums, prior_weight, shrunk_means
from mgbdt.types import HostArray
from mgbdt_plugins.layers.crosses.kernels import combine, evidence, quantile_cells
from mgbdt_plugins.layers.crosses.pairs import OPERATIONS, Pair
from mgbdt_plugins.layers.crosses.spec import CrossesLayerSpec

Candidate = TypeVar("Candidate", bound=Hashable)
BEAM = 8
"""How many of the best combinations of each order are tried with one more column."""


@dataclass
class Search:
    spec: CrossesLayerSpec
    residuals: HostArray
    weights: HostArray
    groups: HostArray
    """Each group's rows are adjacent."""

    def crosses(self, codes: dict[int, HostArray]) -> list[tuple[int, ...]]:
        """Combinations of the axes whose codes are given."""

        def cells(cross: tuple[int, ...]) -> HostArray:
            found = codes[cross[0]]
            for axis in cross[1:]:
                found = combine(found, codes[axis])
            return found

        scores = self._scores(((axis,), own) for axis, own in codes.items())
        parents = list(scores)
        for _ in range(1, self.spec.max_order):
            wider: dict[tuple[int, ...], float] = {}
            for parent in parents:
                own = cells(parent)
                children = {tuple(sorted({*parent, axis})): axis for axis in codes}
                wider |= self._scores(
                    (child, combine(own, codes[axis]))
                    for child, axis in children.items()
                    if child not in scores and child not in wider
                )
            scores |= wider
            parents = sorted(wider, key=wider.__getitem__, reverse=True)[:BEAM]
        return self._choose(scores, cells, self.spec.max_crosses)

    def pairs(self, table: HostArray, columns: Sequence[int]) -> list[Pair]:
        n_cells = 8 if len(table) < 2000 else 16
        table = np.asfortranarray(table[:, columns])

        def cells(pair: Pair) -> HostArray:
            values = OPERATIONS[pair.sign](table[:, pair.left], table[:, pair.right])
            return quantile_cells(values, n_cells)

        tried = [
            Pair(a, sign, b) for a, b in combinations(range(len(columns)), 2) for sign in OPERATIONS
        ]
        scores = self._scores((pair, cells(pair)) for pair in tried)
        kept = self._choose(scores, cells, self.spec.max_pairs)
        return [Pair(columns[pair.left], pair.sign, columns[pair.right]) for pair in kept]

    def _scores(self, candidates: Iterable[tuple[Candidate, HostArray]]) -> dict[Candidate, float]:
        weighed = np.ascontiguousarray(self.residuals.T * self.weights, np.float32)
        return {each: evidence(cells, weighed, self.groups) for each, cells in candidates}

    def _choose(
        self, scores: dict[Candidate, float], cells: Callable[[Candidate], HostArray], count: int
    ) -> list[Candidate]:
        """The best in turn, each on what those before it leave over, so that they differ."""
        before, kept = self.residuals, list[Candidate]()
        scores = {each: score for each, score in scores.items() if score > self.spec.threshold}
        while scores and len(kept) < count:
            best = max(scores, key=scores.__getitem__)
            own = cells(best)
            del scores[best]
            score = self._scores([(best, own)])[best]
            if score <= self.spec.threshold:
                continue
            if score < max(scores.values(), default=0):
                scores[best] = score
                continue
            kept.append(best)
            sums = cell_sums(own, own.max() + 1, self.residuals, self.weights)
            means = shrunk_means(sums, prior_weight(sums, self.residuals, self.weights))
            self.residuals = self.residuals - self.spec.removal * means[own]
        self.residuals = before
        return kept

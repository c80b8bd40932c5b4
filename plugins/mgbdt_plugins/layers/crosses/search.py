"""Choose the combinations and pairs of columns whose cells explain a booster's residuals."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mgbdt.data.cell_means import cell_sums
from mgbdt.interfaces import Objective, Target
from mgbdt.runtime import Key
from mgbdt.training.pilot import fit_pilot
from mgbdt.types import HostArray
from mgbdt_plugins.layers.crosses.kernels import combine, evidence, quantile_cells
from mgbdt_plugins.layers.crosses.spec import CrossesLayerSpec
from mgbdt_plugins.layers.crosses.statistics import principal, prior_weight
from mgbdt_plugins.layers.crosses.variables import CrossInput

Candidate = TypeVar("Candidate", bound=Hashable)
Cross = tuple[int, ...]
"""Places among the variables."""

MOST_ROWS, MOST_OUTPUTS = 40_000, 3
BEAM = 8
"""How many of the best combinations of each order are tried with one more column."""
REMOVED, SPARSE_REMOVED = 0.7, 0.15
"""The share of a kept candidate's means that is taken from the residuals. Crosses of categories
with many levels are noisy, so several that overlap are worth having."""
SMOOTH = 0.9
"""If merging neighbouring values keeps this share of the evidence, trees can do without a cross."""
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Pair(NamedTuple):
    """Arithmetic on two numeric columns."""

    left: int
    sign: str
    right: int

    def of(self, table: Any) -> Any:
        """Its column, for an array or for a value in an ONNX graph."""
        return OPERATIONS[self.sign](table.take([self.left], 1), table.take([self.right], 1))


def sample_rows(groups: HostArray) -> HostArray:
    """The rows to search: those of the first groups, each group's together."""
    first = np.flatnonzero(groups < MOST_ROWS)
    return first[np.argsort(groups[first], kind="stable")[:MOST_ROWS]]


def run_pilot(
    target: Target, objective: Objective, codes: list[int], rows: HostArray, key: Key
) -> tuple[HostArray, HostArray]:
    """The residuals that a pilot booster leaves, and how much it relies on each input.

    It learns from the sample of `rows` that is searched. It doesn't see the `codes` of categories,
    by which it could only memorise rows.
    """
    inputs, rows = target.inputs, np.sort(rows)
    sample = inputs[rows], objective.take(rows), target.step.shape[1]
    sample[0][:, codes] = 0
    booster, scores = fit_pilot(*sample, key, max_depth=4, column_fraction=0.7)
    forest, scores = booster.forest, scores if len(rows) == len(inputs) else booster.predict(inputs)
    trees = np.repeat(np.arange(forest.n_trees), np.diff(forest.split_offsets))
    places = np.arange(len(trees)) - forest.split_offsets[trees]
    # Early trees, and splits near a root, gain the most.
    gains = 1 / np.sqrt((1 + trees) * (1 + places))
    uses = np.bincount(forest.feature, gains, inputs.shape[1]).astype(np.float64)
    uses[codes] = 0.3 * uses.max() + 1e-9
    return -objective.gradient(scores), uses


@dataclass(frozen=True)
class Search:
    spec: CrossesLayerSpec
    rows: HostArray
    """A sample of whole groups, each group's rows together."""
    residuals: HostArray
    weights: HostArray
    groups: HostArray
    allows: Callable[[Iterable[int]], bool]
    """Whether interaction constraints let some inputs be combined."""

    @classmethod
    def of(
        cls,
        spec: CrossesLayerSpec,
        rows: HostArray,
        residuals: HostArray,
        weights: HostArray,
        groups: HostArray,
        allows: Callable[[Iterable[int]], bool],
    ) -> "Search":
        own = principal(residuals[rows], residuals[rows], MOST_OUTPUTS)
        return cls(spec, rows, own, weights[rows], groups[rows], allows)

    def crosses(self, inputs: HostArray, variables: dict[int, CrossInput]) -> list[Cross]:
        """A beam search over combinations, from single variables up."""
        sample = inputs[self.rows]
        codes = {at: each.axis.codes(sample) for at, each in variables.items()}
        measure = self._measure(self.residuals)

        def cells(cross: Cross) -> HostArray:
            return reduce(combine, (codes[at] for at in cross))

        def is_rough(cross: Cross) -> bool:
            merged = [codes[at] // (3 if variables[at].is_measure else 1) for at in cross]
            has_measure = any(variables[at].is_measure for at in cross)
            return not has_measure or measure(reduce(combine, merged)) < SMOOTH * scores[cross]

        scores: dict[Cross, float] = {(at,): measure(own) for at, own in codes.items()}
        parents = list(scores)
        for _ in range(1, self.spec.max_order):
            wider: dict[Cross, float] = {}
            for parent in parents:
                own = cells(parent)
                for at in codes:
                    child = tuple(sorted({*parent, at}))
                    is_new = child not in scores and child not in wider
                    if is_new and self.allows(variables[each].columns[0] for each in child):
                        wider[child] = measure(combine(own, codes[at]))
            scores |= wider
            parents = sorted(wider, key=wider.__getitem__, reverse=True)[:BEAM]
        strong = {x: z for x, z in scores.items() if z > self.spec.threshold and is_rough(x)}
        sparse = {x for x in strong if any(variables[at].kind == "code" for at in x)}
        return self._choose(strong, cells, self.spec.max_crosses, sparse)

    def pairs(self, inputs: HostArray, columns: Sequence[int]) -> list[Pair]:
        """Each is judged by the cells that its quantiles make."""
        values = {at: inputs[self.rows, at] for at in columns}
        n_cells, measure = 8 if len(self.rows) < 2000 else 16, self._measure(self.residuals)

        def cells(pair: Pair) -> HostArray:
            with np.errstate(all="ignore"):
                found = OPERATIONS[pair.sign](values[pair.left], values[pair.right])
            return quantile_cells(found, n_cells)

        allowed = filter(self.allows, combinations(columns, 2))
        tried = (Pair(a, sign, b) for a, b in allowed for sign in OPERATIONS)
        strong = {x: z for x in tried if (z := measure(cells(x))) > self.spec.threshold}
        return self._choose(strong, cells, self.spec.max_pairs, set())

    def _measure(self, residuals: HostArray) -> Callable[[HostArray], float]:
        weighed = np.ascontiguousarray(residuals.T * self.weights, np.float32)
        return lambda cells: evidence(cells, weighed, self.groups)

    def _choose(
        self,
        scores: dict[Candidate, float],
        cells: Callable[[Candidate], HostArray],
        count: int,
        sparse: set[Candidate],
    ) -> list[Candidate]:
        """The best in turn, each on what those before it leave over, so that they differ."""
        residuals, kept = self.residuals, list[Candidate]()
        measure = self._measure(residuals)
        while scores and len(kept) < count:
            best = max(scores, key=scores.__getitem__)
            del scores[best]
            score = measure(own := cells(best))
            if score <= self.spec.threshold:
                continue
            if score < max(scores.values(), default=0):
                scores[best] = score
                continue
            kept.append(best)
            sums = cell_sums(own, own.max() + 1, residuals, self.weights)
            prior = prior_weight(sums, residuals, self.weights)
            means = (sums[:, :-1] / (sums[:, -1:] + prior)).astype(np.float32)
            residuals = residuals - (SPARSE_REMOVED if best in sparse else REMOVED) * means[own]
            measure = self._measure(residuals)
        return kept

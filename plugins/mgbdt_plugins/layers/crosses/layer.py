"""The crosses as a `FeatureLayer`."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from mgbdt.data.features import Feature, Features, plain_numbers
from mgbdt.data.lookups import Lookup, Lookups, checked_places
from mgbdt.interfaces import CrossFitting, FeatureLayer, Graph, Target, Value
from mgbdt.runtime import Key
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.crosses.search import (
    OPERATIONS,
    Cross,
    Pair,
    Search,
    run_pilot,
    sample_rows,
)
from mgbdt_plugins.layers.crosses.spec import CrossesLayerSpec
from mgbdt_plugins.layers.crosses.statistics import CrossCells
from mgbdt_plugins.layers.crosses.variables import CrossInput, find_variables

MAX_WIDTH, MAX_CROSS_WIDTH = 8, 3
"""The statistics of a category, and of a combination. Wider targets give principal components."""
FEWEST_ROWS = 30
"""With fewer rows than this, no cross is searched for, as none could be told from chance."""
FEWEST_COUNTED = 30
"""A cross of categories with more cells also gives their counts."""


class CrossesLayer(FeatureLayer[CrossesLayerSpec]):
    """Its outputs are its inputs, then the cells' means, then their counts, then the pairs."""

    spec_type = CrossesLayerSpec
    traits = frozenset({"features", "monotone", "interactions"})

    means = Lookups()
    counts = Lookups()
    pairs: Sequence[Pair] = ()

    @property
    def features(self) -> Features:
        given = self._given
        found = list(given)
        for lookups, what in ((self.means, "mean"), (self.counts, "count")):
            for tree in lookups.trees:
                parts = [given[lookups.axes[at].columns[0]] for at in tree.axes]
                name = f"{what} by {' & '.join(part.category or part.name for part in parts)}"
                width = tree.values.shape[1]
                names = [name] if width == 1 else [f"{name} {at}" for at in range(width)]
                found += [_made_of(each, parts) for each in names]
        for left, sign, right in self.pairs:
            name = f"{given[left].name} {sign} {given[right].name}"
            found.append(_made_of(name, [given[left], given[right]]))
        return tuple(found)

    def forward(self, inputs: HostArray) -> HostArray:
        return self._join(inputs, [self.means.apply(inputs), self.counts.apply(inputs)])

    def cross_fit(self, target: Target, key: Key) -> HostArray:
        inputs = target.inputs
        weights = np.ones(len(inputs)) if target.rows.weights is None else target.rows.weights
        groups = np.arange(len(inputs)) if target.groups is None else target.groups
        crossing = CrossFitting(groups, key.child("folds").generator())
        variables = find_variables(inputs, self._given, self.site.signs)
        singles = [(at,) for at, each in enumerate(variables) if each.kind == "code"]
        found, self.pairs, residuals = self._search(
            target, variables, weights, crossing.groups, key
        )

        signal = target.step - np.average(target.step, 0, weights)
        means, counts = list[tuple[Lookup, HostArray]](), list[tuple[Lookup, HostArray]]()
        for cross in dict.fromkeys([*singles, *found]):
            own = [variables[at] for at in cross]
            cells, kinds = CrossCells(own, crossing), {each.kind for each in own}
            # Trees follow the smooth part of numbers by themselves.
            values = residuals if kinds == {"number"} else signal
            width = MAX_WIDTH if cross in singles else MAX_CROSS_WIDTH
            means.append(_tree(cross, cells, *cells.means(values, weights, width)))
            if "code" in kinds and len(cells.keys) > FEWEST_COUNTED:
                counts.append(_tree(cross, cells, *cells.counts()))
        self.means = _lookups(variables, [tree for tree, _ in means])
        self.counts = _lookups(variables, [tree for tree, _ in counts])
        return self._join(inputs, [held_out for _, held_out in means + counts])

    def export(self, graph: Graph, inputs: Value) -> Value:
        found = [*self.means.export(graph, inputs), *self.counts.export(graph, inputs)]
        return graph.join([inputs, *found, *(pair.of(inputs) for pair in self.pairs)])

    def state(self) -> State:
        pairs = [list(pair) for pair in self.pairs]
        return {"means": self.means.state(), "counts": self.counts.state(), "pairs": pairs}

    def restore(self, state: State) -> None:
        n_inputs = self.site.n_inputs
        self.means = Lookups.from_state(state["means"], n_inputs)
        self.counts = Lookups.from_state(state["counts"], n_inputs)
        self.pairs = [Pair(*pair) for pair in state["pairs"]]
        for left, sign, right in self.pairs:
            checked_places([left, right], n_inputs)
            if sign not in OPERATIONS:
                raise ValueError(f"there is no operation {sign!r}")

    @property
    def _given(self) -> Features:
        return self.site.features or plain_numbers(self.site.n_inputs)

    def _allows(self, inputs: Iterable[int]) -> bool:
        """Whether one feature may be made of these inputs."""
        allowed, given = self.site.interactions, self._given
        return not allowed or allowed.allows(x for at in inputs for x in given[at].sources)

    def _search(
        self,
        target: Target,
        variables: list[CrossInput],
        weights: HostArray,
        groups: HostArray,
        key: Key,
    ) -> tuple[list[Cross], list[Pair], HostArray]:
        """The crosses and the pairs worth having, and the residuals that show it."""
        spec, is_wanted = self.spec, self.spec.max_crosses or self.spec.max_pairs
        if not (is_wanted and variables and target.objective and len(groups) >= FEWEST_ROWS):
            return [], [], target.step
        codes = [each.columns[0] for each in variables if each.kind == "code"]
        rows = sample_rows(groups)
        residuals, uses = run_pilot(target, target.objective, codes, rows, key.child("pilot"))
        use = np.array([uses[list(each.columns)].sum() for each in variables])
        ranked = [int(at) for at in np.argsort(-use, kind="stable") if use[at] > 0]
        ranked = ranked[: 4 * spec.max_columns]
        repeating = islice((at for at in ranked if variables[at].repeats), spec.max_columns)
        measures = [variables[at].columns[0] for at in ranked if variables[at].is_measure]
        search = Search.of(spec, rows, residuals, weights, groups, self._allows)
        crossed = {at: variables[at] for at in repeating}
        crosses = search.crosses(target.inputs, crossed) if spec.max_crosses else []
        pairs = search.pairs(target.inputs, measures[: spec.max_columns]) if spec.max_pairs else []
        return crosses, pairs, residuals

    def _join(self, inputs: HostArray, looked_up: list[HostArray]) -> HostArray:
        if not (self.means.trees or self.pairs):
            return inputs
        columns = [inputs, *looked_up]
        if self.pairs:
            with np.errstate(all="ignore"):
                columns += [pair.of(inputs) for pair in self.pairs]
        return np.concatenate(columns, axis=1)


def _made_of(name: str, parts: Sequence[Feature]) -> Feature:
    return Feature(name, tuple(sorted({source for part in parts for source in part.sources})))


def _lookups(variables: list[CrossInput], trees: list[Lookup]) -> Lookups:
    """The trees, with the axes of only the variables that they use."""
    used = sorted({at for tree in trees for at in tree.axes})
    kept = [Lookup(tuple(map(used.index, tree.axes)), tree.keys, tree.values) for tree in trees]
    return Lookups(tuple(variables[at].axis for at in used), tuple(kept))


def _tree(
    cross: Cross, cells: CrossCells, values: HostArray, held_out: HostArray
) -> tuple[Lookup, HostArray]:
    """A cell that no training row had gets 0."""
    return Lookup(cross, cells.keys, np.pad(values, [(0, 1), (0, 0)])), held_out

"""The crosses as a `FeatureLayer`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mgbdt.data.cell_means import cell_sums, prior_weight, shrunk_means
from mgbdt.data.features import Feature, Features, plain_numbers
from mgbdt.interfaces import FeatureLayer, Graph, Target, Value
from mgbdt.interfaces.lookup import Axis, Lookup, Lookups, cell_keys, checked_places
from mgbdt.runtime import Key
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.crosses.pairs import OPERATIONS, Pair
from mgbdt_plugins.layers.crosses.pilot import run_pilot
from mgbdt_plugins.layers.crosses.search import Search
from mgbdt_plugins.layers.crosses.spec import CrossesLayerSpec

N_FOLDS = 10
MAX_WIDTH, MAX_CROSS_WIDTH = 8, 3
"""The statistics of a category, and of a combination. Wider targets give principal components."""
SEARCH_ROWS = 40_000
FEWEST_ROWS = 100
"""Fewer can't show that a cross is real."""


class CrossesLayer(FeatureLayer[CrossesLayerSpec]):
    """Its outputs are its inputs, then the cells' means, then their counts, then the pairs."""

    spec_type = CrossesLayerSpec
    traits = frozenset({"features", "monotone"})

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
        inputs, spec = target.inputs, self.spec
        weights = np.ones(len(inputs)) if target.rows.weights is None else target.rows.weights
        groups = np.arange(len(inputs)) if target.groups is None else target.groups
        groups = np.unique(groups, return_inverse=True)[1]
        groups = key.child("folds").generator().permutation(groups.max() + 1)[groups]
        variables = self._variables()
        many = [at for at, each in enumerate(variables) if self._given[each[0]].kind == "code"]
        axes = {at: Axis.of_values(inputs, variables[at]) for at in many}
        crosses, residuals = [], target.step
        if target.objective and len(inputs) >= FEWEST_ROWS and (spec.max_crosses or spec.max_pairs):
            residuals, uses = run_pilot(target, target.objective, spec.pilot, key.child("pilot"))
            use = np.array([uses[list(each)].sum() for each in variables])
            use[many] += np.median(use)
            ranked = [int(at) for at in np.argsort(-use, kind="stable") if use[at] > 0]
            rows = np.argsort(groups, kind="stable")[:SEARCH_ROWS]
            table = inputs[rows]
            search = Search(
                spec,
                _principal(residuals[rows], residuals[rows], MAX_CROSS_WIDTH),
                weights[rows],
                groups[rows],
            )
            codes: dict[int, HostArray] = {}
            for at in ranked[: 4 * spec.max_columns]:
                axes[at] = axes.get(at) or Axis.of_values(inputs, variables[at])
                if len(codes) < spec.max_columns and (
                    at in many or axes[at].size < len(inputs) / 3
                ):
                    codes[at] = axes[at].codes(table)
            numbers = [
                variables[at][0] for at in ranked[: 4 * spec.max_columns] if axes[at].size > 6
            ]
            numbers = [at for at in numbers if self._given[at].kind == "number"]
            if spec.binned:
                for at in numbers[:6]:
                    edges = np.unique(
                        np.nanquantile(table[:, at], np.arange(1, spec.binned) / spec.binned)
                    ).astype(np.float32)
                    axes[-1 - at] = Axis((at,), edges[np.isfinite(edges)], False)
                    codes[-1 - at] = axes[-1 - at].codes(table)
            crosses = search.crosses(codes) if spec.max_crosses else []
            with np.errstate(all="ignore"):
                self.pairs = (
                    search.pairs(table, numbers[: spec.max_columns]) if spec.max_pairs else []
                )

        means, counts, mean_columns, count_columns = [], [], [], []
        signal = target.step - np.average(target.step, 0, weights)
        singles = [(at,) for at in many]
        todo = [(each, signal, MAX_WIDTH) for each in singles]
        if spec.signal in ("target", "both"):
            todo += [(each, signal, MAX_CROSS_WIDTH) for each in crosses if each not in singles]
        if spec.signal in ("residual", "both"):
            todo += [(each, residuals, MAX_CROSS_WIDTH) for each in crosses]
        counted = set()
        for cross, values, width in todo:
            own = [axes[at] for at in cross]
            keys, cells = np.unique(
                cell_keys(own, [x.codes(inputs) for x in own]), return_inverse=True
            )
            table, held_out = _cross_fit_means(cells, values, weights, groups, width, spec)
            means.append(Lookup(cross, keys, _with_unseen(table)))
            mean_columns.append(held_out)
            if cross not in counted and (
                spec.counts > 1 or (spec.counts and cross in singles and len(keys) > 30)
            ):
                counted.add(cross)
                sizes = np.bincount(cells).astype(np.float32)[:, None]
                counts.append(Lookup(cross, keys, _with_unseen(sizes)))
                _, same, n_same = np.unique(
                    groups * len(keys) + cells, return_inverse=True, return_counts=True
                )
                count_columns.append(sizes[cells] - n_same[same, None].astype(np.float32))
        self.means, self.counts = Lookups.of(axes, means), Lookups.of(axes, counts)
        return self._join(inputs, mean_columns + count_columns)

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

    def _variables(self) -> list[tuple[int, ...]]:
        """Each number's column, and each category's code, or its indicators if it has none."""
        given, indicators = self._given, defaultdict(list)
        coded = {each.sources for each in given if each.kind == "code"}
        for at, feature in enumerate(given):
            if feature.kind == "indicator" and feature.sources not in coded:
                indicators[feature.sources].append(at)
        alone = [(at,) for at, feature in enumerate(given) if feature.kind != "indicator"]
        found, signs = alone + [tuple(each) for each in indicators.values()], self.site.signs
        return [each for each in found if not (signs and signs[each[0]])]

    def _join(self, inputs: HostArray, looked_up: list[HostArray]) -> HostArray:
        if self.spec.blank:
            inputs = inputs.copy()
            inputs[:, [at for at, f in enumerate(self._given) if f.kind == "code"]] = 0
        with np.errstate(all="ignore"):
            added = [*looked_up, *(pair.of(inputs) for pair in self.pairs)]
        return (
            np.concatenate([inputs, *added], axis=1) if any(x.shape[1] for x in added) else inputs
        )


def _made_of(name: str, parts: Sequence[Feature]) -> Feature:
    return Feature(name, tuple(sorted({source for part in parts for source in part.sources})))


def _with_unseen(values: HostArray) -> HostArray:
    return np.pad(values, [(0, 1), (0, 0)])


def _principal(values: HostArray, like: HostArray, width: int) -> HostArray:
    """`values` along the main directions of `like`, if they have over `width` columns."""
    if values.shape[1] <= width:
        return values
    return np.asarray(values @ np.linalg.eigh(like.T @ like)[1][:, -width:])


def _cross_fit_means(cells, values, weights, groups, width, spec):
    n_cells = cells.max() + 1
    sums = cell_sums(cells, n_cells, values, weights)
    values = _principal(values, sums[:, :-1] / np.sqrt(sums[:, -1:] + 10), width)
    sums = cell_sums(cells, n_cells, values, weights)
    prior = max(prior_weight(sums, values, weights), spec.least_prior)
    n = groups.max() + 1
    folds = groups % spec.folds if spec.folds else groups
    keys, parts = np.unique(cells * n + folds, return_inverse=True)
    own = cell_sums(parts, parts.max() + 1, values, weights)
    if spec.folds:
        other = sums[cells] - own[parts]
    else:
        before = np.cumsum(own, axis=0) - own
        other = (before - before[np.searchsorted(keys, keys // n * n)])[parts]
    a, b = shrunk_means(sums, prior), shrunk_means(other, prior)
    if spec.quant:
        step = (spec.quant * b.std(axis=0) + 1e-12).astype(np.float32)
        a, b = np.round(a / step) * step, np.round(b / step) * step
    return a, b

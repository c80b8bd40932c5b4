"""A backend that lets a scikit-learn tree choose the splits."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import JsonValue
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from mgbdt.forest import Forest, Tree
from mgbdt.importing import tree_from_nodes
from mgbdt.interfaces import TreeBackend
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import HostArray

TREES = {"decision": DecisionTreeRegressor, "extra": ExtraTreeRegressor}


class SklearnTreeSpec(BackendSpec):
    """scikit-learn's single trees, boosted."""

    kind: Literal["sklearn_tree"] = "sklearn_tree"
    tree: Literal["decision", "extra"] = "decision"
    """Best splits, or random ones."""
    options: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies it)
    """Further arguments of the tree."""


@dataclass(frozen=True)
class Binned:
    codes: HostArray
    """The number of edges below each value, or NaN. scikit-learn would refuse ±inf."""
    edges: HostArray
    """Each column's upper bin edges, the last of which is +inf."""


class SklearnTreeBackend(TreeBackend[SklearnTreeSpec]):
    spec_type = SklearnTreeSpec
    traits = frozenset({"vector_leaves"})

    def prepare(self, inputs: HostArray, rows: Rows, growth: Growth) -> Binned:
        codes = np.full(inputs.shape, np.nan, np.float32)
        edges = np.full((inputs.shape[1], growth.max_bins), np.inf, np.float32)
        for column, values in enumerate(inputs.T):
            known = ~np.isnan(values)
            if len(ordered := np.sort(values[known])):
                places = np.arange(1, growth.max_bins) * len(ordered) // growth.max_bins
                distinct = np.unique(ordered[places])
                edges[column, : len(distinct)] = distinct
                codes[known, column] = np.searchsorted(distinct, values[known])
        return Binned(codes, edges)

    def boost(
        self,
        prepared: Binned,
        residuals: HostArray,
        weights: HostArray | None,
        growth: Growth,
        key: Key,
    ) -> Forest:
        n_rows, n_outputs = residuals.shape
        weights = np.ones(n_rows) if weights is None else weights
        remaining, width, trees = residuals.astype(np.float64), growth.tree_width(n_outputs), []
        for done in range(growth.rounds):
            order = key.child("rows", done).generator().permutation(n_rows)
            seen = weights * (order < growth.row_fraction * n_rows)
            for first in range(0, n_outputs, width):
                part = remaining[:, first : first + width]
                model = self._make_tree(growth, float(seen.sum()), key.child(done, first))
                reached = model.fit(prepared.codes, part, seen).apply(prepared.codes)
                # scikit-learn's leaves are plain means, and ours are shrunk.
                sums = np.zeros((model.tree_.node_count, part.shape[1]))
                np.add.at(sums, reached, part * seen[:, None])
                totals = np.bincount(reached, seen, len(sums)) + growth.l2
                values = growth.learning_rate * sums / np.maximum(totals, 1e-30)[:, None]
                part -= values[reached]
                trees.append(_convert(model.tree_, prepared.edges, values, first))
        return Forest.from_trees(trees, len(prepared.edges), np.zeros(n_outputs))

    def _make_tree(self, growth: Growth, total_weight: float, key: Key) -> Any:
        return TREES[self.spec.tree](
            max_depth=growth.max_depth,
            max_features=growth.column_fraction,
            min_weight_fraction_leaf=min(growth.min_leaf_weight / total_weight, 0.5),
            random_state=key.seed,
            **self.spec.options,
        )


def _convert(nodes: Any, edges: HostArray, values: HostArray, first_output: int) -> Tree:
    feature = np.maximum(nodes.feature, 0)
    last_left_code = np.clip(nodes.threshold, 0, edges.shape[1] - 1).astype(int)
    return tree_from_nodes(
        nodes.children_left,
        nodes.children_right,
        feature,
        edges[feature, last_left_code],
        nodes.missing_go_to_left,
        values,
        first_output,
    )

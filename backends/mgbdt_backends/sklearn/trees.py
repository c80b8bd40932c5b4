"""Read scikit-learn's two kinds of tree."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
from mgbdt.importing import Ranges, round_down, tree_from_nodes
from mgbdt.types import HostArray


def read_tree(estimator: Any, scale: float = 1.0, first_output: int = 0) -> Tree:
    """A fitted decision tree, with its leaves times `scale`. A classifier's are probabilities."""
    nodes = estimator.tree_
    table = nodes.__getstate__()["nodes"]
    has_other_splits = "split_kind" in table.dtype.names and (table["split_kind"] > 0).any()
    if has_other_splits or getattr(estimator, "is_categorical_", None) is not None:
        raise SpecError(
            "Only splits on a threshold can be read from scikit-learn's decision trees, and not "
            "those of categorical_features. Encode such columns as numbers, or use "
            "HistGradientBoosting."
        )
    return tree_from_nodes(
        nodes.children_left,
        nodes.children_right,
        nodes.feature,
        round_down(nodes.threshold),
        nodes.missing_go_to_left,
        nodes.value.reshape(nodes.node_count, -1) * scale,
        first_output,
    )


def read_histogram_tree(predictor: Any, columns: HostArray, first_output: int) -> Tree:
    """One tree of histogram boosting, with thresholds in float64.

    `columns` gives the table's column for each of the tree's features.
    """
    nodes, ranges = predictor.nodes, {}
    for node in np.flatnonzero(nodes["is_categorical"]).tolist():
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
        codes = np.flatnonzero(words[:, None] >> np.arange(32) & 1).tolist()
        ranges[node] = Ranges.of_categories(codes, left=True)
    return tree_from_nodes(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        nodes["right"],
        columns[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"][:, None],
        first_output,
        ranges,
    )

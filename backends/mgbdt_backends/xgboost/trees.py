"""Read XGBoost's JSON model."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest, Tree
from mgbdt.importing import Ranges, leaf_nodes, tree_from_nodes


def tree_model(learner: dict[str, Any]) -> dict[str, Any]:
    """The part that holds the trees, which DART wraps once more."""
    booster = learner["gradient_booster"]
    model: dict[str, Any] = booster.get("gbtree", booster)["model"]
    return model


def dart_weights(learner: dict[str, Any]) -> list[float]:
    booster = learner["gradient_booster"]
    return list(booster.get("weight_drop") or tree_model(learner).get("weight_drop") or ())


def read_trees(learner: dict[str, Any], n_rounds: int | None = None) -> list[Tree]:
    model = tree_model(learner)
    count = model["iteration_indptr"][-1 if n_rounds is None else n_rounds]
    weights = dart_weights(learner) or [1.0] * count
    return [
        _read_tree(model["trees"][at], model["tree_info"][at], weights[at]) for at in range(count)
    ]


def write_leaves(learner: dict[str, Any], forest: Forest) -> None:
    """Put the leaves of a forest of `read_trees`'s trees into the document."""
    weights = dart_weights(learner) or [1.0] * forest.n_trees
    for at, tree in enumerate(tree_model(learner)["trees"][: forest.n_trees]):
        places = leaf_nodes(tree["left_children"], tree["right_children"])
        values = np.divide(forest.tree(at).values, weights[at], dtype=np.float64)
        width, name = values.shape[1], "split_conditions"
        if width > 1 and "leaf_weights" in tree:
            name, places = "leaf_weights", np.array(tree["right_children"])[places]
        elif width > 1:
            name = "base_weights"
        stored = np.array(tree[name], np.float64).reshape(-1, width)
        stored[places] = values
        tree[name] = stored.ravel().tolist()


def _read_tree(tree: dict[str, Any], first_output: int, weight: float) -> Tree:
    if unknown := set(tree["split_type"]) - {0, 1}:
        raise SpecError(f"XGBoost's splits of type {min(unknown)} are unknown to mgbdt.")
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions = np.array(tree["split_conditions"], np.float32)
    width = int(tree["tree_param"]["size_leaf_vector"])
    if width > 1 and "leaf_weights" in tree:
        # From 3.2, a leaf's right child is its place here, and base_weights can't be trusted.
        values = np.reshape(tree["leaf_weights"], (-1, width))[np.where(left < 0, right, 0)]
    elif width > 1:
        values = np.reshape(tree["base_weights"], (-1, width))
    else:
        values = conditions[:, None]

    # XGBoost goes left where x < t, which holds for no x if t is -inf.
    thresholds = np.nextafter(conditions, np.float32(-np.inf))
    ranges = dict.fromkeys(np.flatnonzero(conditions == -np.inf).tolist(), Ranges((), False))
    sets = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*sets, strict=True):
        codes = tree["categories"][start : start + size]
        ranges[node] = Ranges.of_categories(codes, left=False, dtype=np.float32)
    features, missing_left = tree["split_indices"], tree["default_left"]
    return tree_from_nodes(
        left, right, features, thresholds, missing_left, values * weight, first_output, ranges
    )

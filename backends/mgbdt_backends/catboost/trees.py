"""Read CatBoost's JSON model."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
from mgbdt.importing import tree_from_nodes
from mgbdt.types import HostArray


def export(model: Any) -> dict[str, Any]:
    """CatBoost gives its trees only as a file."""
    with TemporaryDirectory(prefix="mgbdt-") as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        document: dict[str, Any] = json.loads(path.read_bytes())
    return document


def read_trees(document: dict[str, Any], first_output: int = 0) -> list[Tree]:
    """The trees of a model on numeric features, with its scale in their leaves."""
    features = document["features_info"]["float_features"]
    missing_left = np.array([column["nan_value_treatment"] != "AsTrue" for column in features])
    inputs = {column["feature_index"]: at for at, column in enumerate(features)}
    scale = document["scale_and_bias"][0]
    if "oblivious_trees" in document:
        trees = document["oblivious_trees"]
        return [_symmetric(tree, inputs, missing_left, scale, first_output) for tree in trees]
    return [_nested(tree, inputs, missing_left, scale, first_output) for tree in document["trees"]]


def _input(split: dict[str, Any], inputs: dict[int, int]) -> int:
    """A split's place among the features that the model has kept."""
    if split["split_type"] != "FloatFeature":
        raise SpecError(f"A forest can't hold CatBoost's splits of type {split['split_type']!r}.")
    return inputs[split["float_feature_index"]]


def _symmetric(
    tree: dict[str, Any],
    inputs: dict[int, int],
    missing_left: HostArray,
    scale: float,
    first_output: int,
) -> Tree:
    # Split i sets bit i of the leaf's number, so the last split is the root.
    splits = (tree["splits"] or [])[::-1]
    level, children = _complete_tree(len(splits))
    feature = np.array([_input(split, inputs) for split in splits], int)[level]
    threshold = np.array([split["border"] for split in splits], np.float32)[level]
    values = np.reshape(tree["leaf_values"], (2 ** len(splits), -1)) * scale
    return Tree(feature, threshold, missing_left[feature], children, values, first_output)


@cache
def _complete_tree(depth: int) -> tuple[HostArray, HostArray]:
    """Each split's level and children."""
    n_splits = 2**depth - 1
    children = np.arange(1, 2 * n_splits + 1).reshape(-1, 2)
    level = np.repeat(np.arange(depth), 2 ** np.arange(depth))
    return level, np.where(children < n_splits, children, ~(children - n_splits))


def _nested(
    root: dict[str, Any],
    inputs: dict[int, int],
    missing_left: HostArray,
    scale: float,
    first_output: int,
) -> Tree:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        if "split" in node:
            nodes += [node["left"], node["right"]]
    splits = [node.get("split", {}) for node in nodes]
    feature = np.array([_input(split, inputs) if split else 0 for split in splits])
    threshold = np.array([split.get("border", 0) for split in splits], np.float32)
    values = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    for at, node in enumerate(nodes):
        values[at] = node.get("value", 0)
    return tree_from_nodes(
        left,
        np.add(left, 1),
        feature,
        threshold,
        missing_left[feature],
        values * scale,
        first_output,
    )

"""Read CatBoost's JSON model."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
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
    features, scale = document["features_info"]["float_features"], document["scale_and_bias"][0]
    missing_left = np.array([column["nan_value_treatment"] != "AsTrue" for column in features])
    inputs = {column["feature_index"]: at for at, column in enumerate(features)}

    def tree(splits: list[Any], places: Any, children: HostArray, values: HostArray) -> Tree:
        if unknown := {split["split_type"] for split in splits} - {"FloatFeature"}:
            raise SpecError(f"A forest can't hold CatBoost's splits of type {min(unknown)!r}.")
        feature = np.array([inputs[split["float_feature_index"]] for split in splits], int)[places]
        borders = np.array([split["border"] for split in splits], np.float32)[places]
        return Tree(feature, borders, missing_left[feature], children, values * scale, first_output)

    if "oblivious_trees" in document:
        return [tree(*_symmetric(each)) for each in document["oblivious_trees"]]
    return [tree(*_nested(each)) for each in document["trees"]]


def _symmetric(tree: dict[str, Any]) -> tuple[list[Any], Any, HostArray, HostArray]:
    """The distinct splits, which of them each node has, the nodes' children and the leaves."""
    # Split i sets bit i of the leaf's number, so the last split is the root.
    splits = (tree["splits"] or [])[::-1]
    n_splits = 2 ** len(splits) - 1
    nodes = np.arange(1, 2 * n_splits + 1).reshape(-1, 2)
    level = np.repeat(np.arange(len(splits)), 2 ** np.arange(len(splits)))
    children = np.where(nodes < n_splits, nodes, ~(nodes - n_splits))
    return splits, level, children, np.reshape(tree["leaf_values"], (n_splits + 1, -1))


def _nested(root: dict[str, Any]) -> tuple[list[Any], Any, HostArray, HostArray]:
    """As `_symmetric`, for a tree in which each node has a split of its own."""
    nodes = [root]
    for node in nodes:  # Breadth first, so split i has the children 2i + 1 and 2i + 2.
        nodes += [node["left"], node["right"]] if "split" in node else []
    is_split = np.array(["split" in node for node in nodes])
    numbers = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum())
    values = np.array([np.ravel(node["value"]) for node in nodes if "split" not in node], float)
    splits = [node["split"] for node in nodes if "split" in node]
    return splits, slice(None), numbers[1:].reshape(-1, 2), values

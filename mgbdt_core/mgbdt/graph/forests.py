"""A `Forest` as ONNX operators."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mgbdt.forest import Forest
from mgbdt.graph.body import Body
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.graph.graph import Value

WALKED_TREES = 32
"""Trees walked at once. Each takes a few numbers of memory for every row."""


class Nodes(NamedTuple):
    """Some trees in a row. Each numbers its splits from 0, and its leaves after them."""

    tree: HostArray
    number: HostArray
    is_leaf: HostArray
    feature: HostArray
    threshold: HostArray
    missing_left: HostArray
    children: HostArray
    """A leaf is its own child."""
    value_node: HostArray
    """For each of `values`, its leaf's place in the arrays above."""
    value_output: HostArray
    values: HostArray


def write(forest: Forest, inputs: "Value", start: "Value", exact: bool) -> "Value":
    """A runtime adds one operator's trees in any order, so exact sums get one for each round."""
    everything, total = range(forest.n_trees), start
    if _shares_children(forest):
        for first in everything[::WALKED_TREES]:
            trees = everything[first : first + WALKED_TREES]
            total = _walk(_nodes(forest, trees), inputs, total, forest.n_outputs)
        return total
    for trees in filter(None, _rounds(forest) if exact else [everything]):
        total = total + _ensemble(_nodes(forest, trees), inputs, forest.n_outputs)
    return total


def _shares_children(forest: Forest) -> bool:
    """Otherwise, every tree has one more leaf than it has splits."""
    return forest.n_leaves != len(forest.feature) + forest.n_trees


def _rounds(forest: Forest) -> Iterator[range]:
    """Runs of trees that add to different outputs."""
    repeats = forest.first_output[1:] < (forest.first_output + forest.width)[:-1]
    starts = [0, *(np.flatnonzero(repeats) + 1).tolist()]
    return map(range, starts, [*starts[1:], forest.n_trees])


def _nodes(forest: Forest, trees: range) -> Nodes:
    own, bounds = slice(trees.start, trees.stop), slice(trees.start, trees.stop + 1)
    n_splits, n_leaves = np.diff(forest.split_offsets[bounds]), np.diff(forest.leaf_offsets[bounds])
    tree, number = _runs(n_splits + n_leaves)
    is_leaf = number >= n_splits[tree]
    splits = slice(forest.split_offsets[trees.start], forest.split_offsets[trees.stop])

    def spread(array: HostArray) -> HostArray:
        full = np.zeros((len(tree), *array.shape[1:]), array.dtype)
        full[~is_leaf] = array[splits]
        return full

    children = spread(forest.children).astype(np.int64)
    children = np.where(children < 0, n_splits[tree, None] + ~children, children)
    children[is_leaf] = number[is_leaf, None]
    leaves = np.flatnonzero(is_leaf)
    leaf, output = _runs(forest.width[own][tree[leaves]])
    return Nodes(
        tree,
        number,
        is_leaf,
        feature=spread(forest.feature),
        threshold=spread(forest.threshold),
        missing_left=spread(forest.missing_left),
        children=children,
        value_node=leaves[leaf],
        value_output=forest.first_output[own][tree[leaves[leaf]]] + output,
        values=forest.values[forest.value_offsets[trees.start] : forest.value_offsets[trees.stop]],
    )


def _runs(sizes: HostArray) -> tuple[HostArray, HostArray]:
    """For consecutive runs of these sizes: each item's run, and its place in it."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) - (np.cumsum(sizes) - sizes)[run]


def _ensemble(nodes: Nodes, inputs: "Value", n_outputs: int) -> "Value":
    children = np.where(nodes.is_leaf[:, None], 0, nodes.children)
    return inputs.graph.op(
        "ai.onnx.ml.TreeEnsembleRegressor",
        inputs,
        n_targets=n_outputs,
        nodes_treeids=nodes.tree,
        nodes_nodeids=nodes.number,
        nodes_modes=np.where(nodes.is_leaf, b"LEAF", b"BRANCH_LEQ"),
        nodes_featureids=nodes.feature,
        nodes_values=nodes.threshold,
        nodes_missing_value_tracks_true=nodes.missing_left.astype(np.int64),
        nodes_truenodeids=children[:, 0],
        nodes_falsenodeids=children[:, 1],
        target_treeids=nodes.tree[nodes.value_node],
        target_nodeids=nodes.number[nodes.value_node],
        target_ids=nodes.value_output,
        target_weights=nodes.values,
    )


def _walk(nodes: Nodes, inputs: "Value", start: "Value", n_outputs: int) -> "Value":
    """Descend by look-ups, as the tree operator can't have two splits lead to one node."""
    graph, roots = inputs.graph, np.flatnonzero(nodes.number == 0)
    children = nodes.children + roots[nodes.tree, None]
    depth, level = 0, roots
    while not nodes.is_leaf[level].all():
        depth, level = depth + 1, np.unique(children[level])

    step = type(graph)(graph)
    turn, goes_on, at = step.value(np.int64), step.value(np.bool_), step.value(np.int64)
    cells = step.op("GatherElements", inputs, step.look_up(nodes.feature, at), axis=1)
    gap_left = step.op("And", step.op("IsNaN", cells), step.look_up(nodes.missing_left, at))
    goes_left = step.op("Or", cells <= step.look_up(nodes.threshold, at), gap_left)
    below = step.op("Where", goes_left, *(step.look_up(side, at) for side in children.T))
    reached = graph.op(
        "Loop",
        np.array(depth),
        np.array(True),
        graph.repeat(roots, inputs),
        body=Body({turn: 0, goes_on: 0, at: 2}, {step.op("Identity", goes_on): 0, below: 2}),
    )
    values = np.zeros((len(children), n_outputs), np.float32)
    values[nodes.value_node, nodes.value_output] = nodes.values
    terms = graph.join([graph.op("Unsqueeze", start, [1]), graph.look_up(values, reached)])
    return graph.op("CumSum", terms, np.array(1)).take(-1)  # Unlike ReduceSum, it adds in order.

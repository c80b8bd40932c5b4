"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), on finite float32 inputs.

A censored fit grows hundreds of them. Scanning each row's columns together, which the compiler
vectorises, is several times as fast as scikit-learn's column at a time.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mgbdt.errors import TooLargeError
from mgbdt.forest import Forest, Tree
from mgbdt.importing import Reader
from mgbdt.interfaces.convex.leaves import Averaging, ForestLeaves, LeafView
from mgbdt.runtime import Key, kernel, parallel_map
from mgbdt.runtime.jit import read_only
from mgbdt.runtime.random import mix, uniform
from mgbdt.types import HostArray

MAX_ROWS = 2**24
"""Counts are exact in float32 up to here."""


@dataclass(frozen=True)
class RandomTrees:
    n_trees: int
    leaf_rows: int
    """The fewest rows in a leaf."""
    column_fraction: float
    """The share of the columns that offer a random split at each node."""
    bootstrap: bool = False
    """Copies of a row are drawn together, so that a row left out is truly unseen."""

    def grow(self, inputs: HostArray, labels: HostArray, weights: HostArray, key: Key) -> LeafView:
        if len(inputs) > MAX_ROWS:
            raise TooLargeError(f"The default ensemble takes at most {MAX_ROWS:,} rows.")
        (n_rows, n_columns), inputs = inputs.shape, read_only(inputs)
        n_offers, labels = max(1, int(self.column_fraction * n_columns)), labels.astype(np.float64)
        if self.bootstrap:
            table = np.column_stack([inputs, labels])
            distinct, copy_of = np.unique(table, axis=0, return_inverse=True)
            n_units = len(distinct)

        def counts(number: int) -> HostArray:
            if not self.bootstrap:
                return np.ones(n_rows, np.int64)
            drawn = key.child("bootstrap", number).generator().integers(n_units, size=n_units)
            return np.bincount(drawn, minlength=n_units)[copy_of]

        def tree(number: int) -> Tree:
            masses, seed = weights * counts(number), key.child(number).value
            feature, threshold, children, means = _grow(
                inputs, labels, masses, np.flatnonzero(masses), self.leaf_rows, n_offers, seed
            )
            values = means[:, None] / self.n_trees
            return Tree(feature, threshold, np.zeros(len(feature), bool), children, values)

        forest = Forest.from_trees(parallel_map(tree, range(self.n_trees)), n_columns, [0])
        model = ForestLeaves(forest, Reader(n_columns), Averaging())
        draws = partial(map, counts, range(self.n_trees))
        return replace(model, bootstrap_counts=draws) if self.bootstrap else model


@kernel
def _grow(
    inputs: HostArray,
    labels: HostArray,
    weights: HostArray,
    rows: HostArray,
    leaf_rows: int,
    n_offers: int,
    key: int,
) -> tuple[HostArray, HostArray, HostArray, HostArray]:
    most = len(rows) // leaf_rows + 1
    feature, threshold = np.empty(most, np.int32), np.empty(most, np.float32)
    children, means = np.empty((most, 2), np.int32), np.empty(most)
    scratch, order = np.empty((6, inputs.shape[1]), np.float32), np.arange(inputs.shape[1])
    n_splits = n_leaves = 0
    waiting = [(0, len(rows), -1, 0)]
    while waiting:
        start, stop, parent, side = waiting.pop()
        own, mass, total = rows[start:stop], 0.0, 0.0
        for row in own:
            mass += weights[row]
            total += weights[row] * labels[row]
        column, cut = -1, np.float32(0)
        if len(own) >= 2 * leaf_rows:
            node_key = mix(key, n_splits + n_leaves)
            _offer(inputs, labels, weights, own, total / mass, node_key, scratch)
            column = _best(scratch, len(own), mass, leaf_rows, n_offers, node_key, order)
            cut = scratch[2, column]
        if parent >= 0:
            children[parent, side] = ~n_leaves if column < 0 else n_splits
        if column < 0:
            means[n_leaves] = total / mass
            n_leaves += 1
            continue
        middle = start
        for at in range(start, stop):
            row = rows[at]
            rows[at], rows[middle] = rows[middle], row
            middle += inputs[row, column] <= cut
        feature[n_splits], threshold[n_splits] = column, cut
        waiting.append((middle, stop, n_splits, 1))
        waiting.append((start, middle, n_splits, 0))
        n_splits += 1
    return feature[:n_splits], threshold[:n_splits], children[:n_splits], means[:n_leaves]


@kernel
def _offer(
    inputs: HostArray,
    labels: HostArray,
    weights: HostArray,
    rows: HostArray,
    mean: float,
    key: int,
    scratch: HostArray,
) -> None:
    """Each column's range, a random cut, and the count, weight and residual sum left of it."""
    low, high, cuts = scratch[0], scratch[1], scratch[2]
    counts, masses, sums = scratch[3], scratch[4], scratch[5]
    n_columns = inputs.shape[1]
    for column in range(n_columns):
        low[column] = high[column] = inputs[rows[0], column]
        counts[column] = masses[column] = sums[column] = 0
    for row in rows:
        for column in range(n_columns):
            value = inputs[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    for column in range(n_columns):
        cuts[column] = low[column] + uniform(key, column) * (high[column] - low[column])
    for row in rows:
        weight, residual = np.float32(weights[row]), np.float32(weights[row] * (labels[row] - mean))
        for column in range(n_columns):
            is_left = np.float32(inputs[row, column] <= cuts[column])
            counts[column] += is_left
            masses[column] += is_left * weight
            sums[column] += is_left * residual


@kernel
def _best(
    scratch: HostArray,
    n_rows: int,
    mass: float,
    leaf_rows: int,
    n_offers: int,
    key: int,
    order: HostArray,
) -> int:
    """The best of `n_offers` columns that vary, drawn at random, or -1 if none can split."""
    best, best_gain, n_columns = -1, 0.0, len(order)
    for at in range(n_columns):
        other = at + int(uniform(key, n_columns + at) * (n_columns - at))
        order[at], order[other] = order[other], order[at]
        column = order[at]
        if scratch[0, column] == scratch[1, column]:
            continue
        count, left, pull = scratch[3, column], scratch[4, column], np.float64(scratch[5, column])
        if leaf_rows <= count <= n_rows - leaf_rows and 0 < left < mass:
            gain = pull**2 / (left * (mass - left))
            if gain > best_gain:
                best, best_gain = column, gain
        n_offers -= 1
        if n_offers == 0:
            break
    return best

"""Exact Shapley values of a forest against a background (Lundberg et al. 2020)."""

import numpy as np

from mgbdt.forest import Forest
from mgbdt.forest.unrolling import Leaves, Splits
from mgbdt.runtime import kernel, parallel_map, row_ranges
from mgbdt.types import HostArray


def forest_values(
    forest: Forest, rows: HostArray, background: HostArray, sources: HostArray, n_columns: int
) -> HostArray:
    """Values of shape (rows, columns, outputs). `sources` has each input's column."""
    rows, background = np.array(rows, np.float32), np.array(background, np.float32)
    splits = forest.split_offsets, forest.feature, forest.threshold, forest.missing_left
    leaves = forest.value_offsets, forest.first_output, forest.width, forest.values
    found = np.zeros((len(rows), n_columns, forest.n_outputs))

    def add(span: tuple[int, int]) -> None:
        size = n_columns + 1
        path = np.empty(size, np.int64), np.empty(size, np.bool_), np.empty((size, 2), np.int64)
        for at in range(*span):
            _add_values(
                (*splits, forest.children), leaves, sources, rows[at], background, found[at], path
            )

    parallel_map(add, row_ranges(len(rows), 10 * forest.n_trees * len(background)))
    return found / len(background)


@kernel
def _add_values(
    splits: Splits,
    leaves: Leaves,
    sources: HostArray,
    row: HostArray,
    background: HostArray,
    found: HostArray,
    path: tuple[HostArray, HostArray, HostArray],
) -> None:
    """Visit each leaf that some mix of the row and a background row reaches.

    The path to it takes some columns from the row and some from the other. The leaf's value is
    shared out among the former, and taken from the latter.
    """
    split_offsets, feature, threshold, missing_left, children = splits
    value_offsets, first_output, widths, values = leaves
    columns, is_own, forks = path
    for tree in range(len(widths)):
        root = split_offsets[tree]
        for other in background[: len(background) * (split_offsets[tree + 1] > root)]:
            at, depth, n_forks = 0, 0, 0
            while True:
                while at >= 0:
                    split, place = root + at, 0
                    left, right = children[split]
                    mine, theirs = row[feature[split]], other[feature[split]]
                    limit, gap_left = threshold[split], missing_left[split]
                    at = left if mine <= limit or (np.isnan(mine) and gap_left) else right
                    far = left if theirs <= limit or (np.isnan(theirs) and gap_left) else right
                    if at == far:
                        continue
                    while place < depth and columns[place] != sources[feature[split]]:
                        place += 1
                    if place == depth:
                        columns[depth], is_own[depth] = sources[feature[split]], True
                        forks[n_forks, 0], forks[n_forks, 1] = far, depth
                        depth, n_forks = depth + 1, n_forks + 1
                    elif not is_own[place]:
                        at = far
                n_own, ways = 0, 1.0
                for place in range(depth):
                    n_own += is_own[place]
                for count in range(n_own):
                    ways *= (depth - count) / (count + 1)
                start = value_offsets[tree] + ~at * widths[tree]
                for place in range(depth):
                    share = 1 / (ways * (n_own if is_own[place] else n_own - depth))
                    for output in range(widths[tree]):
                        value = values[start + output]
                        found[columns[place], first_output[tree] + output] += share * value
                if n_forks == 0:
                    break
                n_forks -= 1
                at, depth = forks[n_forks, 0], forks[n_forks, 1] + 1
                is_own[depth - 1] = False

"""Find the rows that are copies or near-copies of one another, from the table alone."""

from collections.abc import Iterator

import numpy as np

from mgbdt.data.hashing import hash_rows, number_rows
from mgbdt.data.linkage import link_rows, rank_spans
from mgbdt.runtime import Key
from mgbdt.types import HostArray

MAX_COLUMNS = 40
USUAL_SIZE = 15
"""The rows of one subject. A far larger cluster must be strikingly tight to count as copies."""


def find_copies(matrix: HostArray, key: Key) -> HostArray:
    """Number the rows from 0, so that copies and near-copies share a number."""
    return next(cluster_rows(matrix, key), np.arange(len(matrix)))


def share_copied(matrix: HostArray, target: HostArray) -> float:
    """The share of rows that repeat an earlier one exactly, in every column and in the target."""
    parts = (
        np.ascontiguousarray(matrix),
        np.array(target, np.float64, order="C").reshape(len(matrix), -1),
    )
    inputs, targets = (hash_rows(each.view(np.uint32)) for each in parts)
    return np.count_nonzero(np.diff(np.sort(inputs - 3 * targets)) == 0) / len(matrix)


def cluster_rows(matrix: HostArray, key: Key) -> Iterator[HostArray]:
    """Numberings of the rows by tight, isolated clusters.

    The first compares rows on all columns. A subject's fixed traits repeat while what is measured
    at each visit doesn't, so the second compares them on the columns whose values repeat.
    """
    table = matrix[:, most_varied(matrix)]
    places = number_rows(table)
    table = table[np.unique(places, return_index=True)[1]]
    if len(table) < 3:
        return
    spans = rank_spans(table)
    yield _clusters(spans, places, key.child("links"))
    repeats = np.mean(spans[:, :, 1] - spans[:, :, 0] > 1.5 / len(spans), axis=0) > 0.6
    if 1 < repeats.sum() < len(repeats):
        same = number_rows(table[:, repeats])
        spans = rank_spans(table[np.unique(same, return_index=True)[1]][:, repeats])
        yield _clusters(spans, same[places], key.child("traits"))


def most_varied(matrix: HostArray) -> HostArray:
    """The positions of up to `MAX_COLUMNS` columns, by falling number of distinct values."""
    ordered = np.sort(matrix[:: 1 + len(matrix) // 2000], axis=0)
    n_distinct = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    count = np.clip(np.count_nonzero(n_distinct), 1, MAX_COLUMNS)
    return np.argsort(-n_distinct, kind="stable")[:count]


def _clusters(spans: HostArray, places: HostArray, key: Key) -> HostArray:
    """`spans` describes the distinct rows, and `places` has each row's place among them."""
    usual_size = min(USUAL_SIZE, len(places) / 20)
    clusters, chances = link_rows(spans, np.bincount(places), usual_size, key)
    alone = -1 - np.arange(len(places))
    cells = np.where(chances[places] > 0.5, clusters[places], alone)
    return np.unique(cells, return_inverse=True)[1]

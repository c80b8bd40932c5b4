"""Single-linkage clusters of rows, by how unlikely it is that two rows lie so close by chance."""

import numpy as np

from mgbdt.runtime import Key, kernel, parallel_map, raw
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.threads import row_ranges
from mgbdt.types import HostArray

N_ORDERS = 8
"""Rows are compared with their neighbours in this many random orders."""
LEAST_GAP = 4.0
"""In nats. A cluster that stands further than this from all other rows is seldom an accident."""
_AHEAD = 8
"""The pairs between asking for a row and reading it."""


def rank_spans(table: HostArray) -> HostArray:
    """For each cell, the shares of its column that lie below it, and not above it."""
    spans = np.empty((*table.shape, 2), np.float32)

    def fill(column: int) -> None:
        _, places, counts = np.unique(table[:, column], return_inverse=True, return_counts=True)
        ends = np.cumsum(counts)
        shares = np.column_stack([ends - counts, ends]) / len(table)
        spans[:, column] = shares.astype(np.float32).take(places, axis=0)

    parallel_map(fill, range(table.shape[1]))
    return spans


def mid_ranks(spans: HostArray) -> HostArray:
    """The middle of each span."""
    return np.asarray((spans[:, :, 0] + spans[:, :, 1]) / 2)


def link_rows(
    spans: HostArray, counts: HostArray, usual_size: float, key: Key
) -> tuple[HostArray, HostArray]:
    """Each distinct row's cluster, and that cluster's chance of being a group by its shape alone.

    `counts` has each row's number of exact copies.
    """
    n_rows, n_columns = spans.shape[:2]
    edges = np.arange(n_rows).repeat(2).reshape(-1, 2)
    distances, least_gap = _distances(spans, edges), min(LEAST_GAP, 0.7 * n_columns + 1)
    for attempt in range(2):
        added = _neighbours(mid_ranks(spans), key.child(attempt))
        edges = np.concatenate([edges, added])
        distances = np.concatenate([distances, _distances(spans, added)])
        order = n_rows + _ascending(distances[n_rows:])
        clusters, chances = _merge(
            edges.take(order, axis=0),
            distances[order],
            distances[:n_rows],
            counts,
            n_columns,
            usual_size,
            least_gap,
        )
        # Where most rows come in groups, the others probably do too: look again, and
        # give every cluster better odds.
        share = np.average(chances, weights=counts)
        if share < 0.5:
            break
    return clusters, chances / (chances + (1 - chances) * min(1, 2 - 2 * share + 1e-3) ** 4)


def _neighbours(ranks: HostArray, key: Key) -> HostArray:
    """Pairs of rows that are near in a random grid over a few columns."""
    random, pairs = key.generator(), []
    for _ in range(N_ORDERS):
        columns = random.permutation(ranks.shape[1])[: int(random.integers(3, 13))]
        n_bins = max(2.0, (len(ranks) / 4) ** (1 / max(len(columns) - 1, 1)))
        bins = np.floor(ranks[:, columns[1:]] * n_bins + random.random(len(columns) - 1))
        place = bins @ (n_bins + 2) ** np.arange(1, len(columns)) + ranks[:, columns[0]]
        order = np.argsort(place, kind="stable")
        pairs += [np.column_stack([order[:-step], order[step:]]) for step in (1, 2)]
    return np.concatenate(pairs)


def _distances(spans: HostArray, edges: HostArray) -> HostArray:
    """The log of the chance that independent columns put a row in the box that spans both."""
    volumes = np.ones(len(edges))
    parts = [slice(*span) for span in row_ranges(len(edges), spans.shape[1])]
    parallel_map(lambda part: _multiply_sides(spans, edges[part], volumes[part]), parts)
    return np.log(volumes + 1e-300).astype(np.float32)


def _ascending(distances: HostArray) -> HostArray:
    """A stable argsort of float32 values that aren't positive. NumPy sorts 16 bits far faster."""
    bits = ~distances.view(np.uint32)
    return np.asarray(np.lexsort((bits.astype(np.uint16), (bits >> 16).astype(np.uint16))))


@kernel
def _multiply_sides(spans: HostArray, edges: HostArray, volumes: HostArray) -> None:
    size = 2 * spans.shape[1]
    for edge in range(len(edges)):
        ahead = edges[min(edge + _AHEAD, len(edges) - 1), 1] * size
        for at in range(0, size, 16):
            raw.prefetch(spans, ahead + at)
        one = raw.pointer(spans, edges[edge, 0] * size)
        other, volume = raw.pointer(spans, edges[edge, 1] * size), 1.0
        for at in range(0, size, 2):
            low = one[at] if one[at] < other[at] else other[at]
            volume *= (one[at + 1] if one[at + 1] > other[at + 1] else other[at + 1]) - low
        volumes[edge] = volume


def _merge(
    edges: HostArray, distances: HostArray, levels: HostArray, counts: HostArray, *settings: float
) -> tuple[HostArray, HostArray]:
    """Kruskal's algorithm. A row then joins its likeliest cluster, or a wider one that is close."""
    n_rows = len(counts)
    parents, roots, best = np.full(2 * n_rows, -1), np.arange(2 * n_rows), np.arange(2 * n_rows)
    level, chances, size, distinct = np.zeros((4, 2 * n_rows))
    level[:n_rows], size[:n_rows], distinct[:] = levels, counts, 1
    _link(edges, distances, (parents, roots, best), (level, chances, size, distinct), *settings)
    return best[:n_rows], chances[best[:n_rows]]


@kernel
def _link(
    edges: HostArray,
    distances: HostArray,
    links: tuple[HostArray, ...],
    measures: tuple[HostArray, ...],
    n_columns: float,
    usual_size: float,
    least_gap: float,
) -> None:
    (parents, roots, best), (level, chances, size, distinct) = links, measures
    n_nodes = len(parents) // 2
    for edge in range(len(edges)):
        one, other = _root(roots, edges[edge, 0]), _root(roots, edges[edge, 1])
        if one == other:
            continue
        for node in (one, other):
            gap = distances[edge] - level[node]
            # The odds against: many rows recur by nature, unless they are strikingly alike.
            odds = (size[node] / (usual_size * np.exp(gap / 2))) ** 4
            if distinct[node] > 1:
                odds += (distinct[node] / (usual_size * np.exp(gap / n_columns))) ** 4
                odds += np.exp(2 * (least_gap - gap))
            chances[node] = 1 / (1 + odds) if size[node] > 1 else 0.0
            parents[node] = roots[node] = n_nodes
        level[n_nodes] = distances[edge]
        size[n_nodes], distinct[n_nodes] = size[one] + size[other], distinct[one] + distinct[other]
        n_nodes += 1
    for node in range(n_nodes - 1, -1, -1):
        if parents[node] >= 0 and chances[best[parents[node]]] > max(0.5 * chances[node], 0.05):
            best[node] = best[parents[node]]


@subroutine
def _root(roots: HostArray, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node

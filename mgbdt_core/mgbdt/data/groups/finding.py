"""Weigh the evidence that clusters of rows are groups, and keep each whole with that chance."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from mgbdt.data.cell_means import cell_sums
from mgbdt.data.groups.linkage import link_rows, mid_ranks, rank_spans
from mgbdt.data.hashing import number_rows
from mgbdt.runtime import Key
from mgbdt.types import HostArray

Candidate = tuple[HostArray, HostArray]
"""Each row's cell, and the chance that this cell is a group."""

MAX_COLUMNS = 40
USUAL_SIZE = 15
"""Rows of one subject. Values that far more rows share, such as a shop's, are likely to recur."""
_AS_COPIES = 0.02


def find_groups(inputs: HostArray, y: HostArray, is_class: bool, key: Key) -> HostArray:
    """Number the rows from 0, so that those that must stay in one fold share a number.

    A row's near-copy among the training rows would flatter its validation. Candidates are tight,
    isolated clusters of rows, and the rows that share a value of one column. Each is kept whole
    with the chance ρ^(4v²): ρ is how far its rows' targets agree beyond a linear model's reach, and
    v how much their columns vary. So copies stay together, and the rows of an ID do as far
    as it gives the target away.
    """
    varies = np.any(inputs != inputs[:1], axis=0)
    if varies.any() and not varies.all():  # A blanked column mustn't change the draws.
        inputs = np.ascontiguousarray(inputs[:, varies])
    places = number_rows(inputs)
    first = np.unique(places, return_index=True)[1]
    groups = np.arange(len(inputs))
    if len(first) < 3:
        return groups
    table = inputs[first][:, _most_varied(inputs[first[:2000]])]
    spans = rank_spans(table)
    ranks = mid_ranks(spans)[places] - 0.5
    variances = ranks.var(axis=0) + 1e-12
    is_distinct = first[places] == np.arange(len(inputs))
    signal = _signal(y, is_class, key.child("signal"))
    unexplained = _linear_error(ranks, signal)

    def weigh(cells: HostArray, by_shape: HostArray) -> Candidate:
        rows = np.flatnonzero(by_shape)  # Whole cells, and often only a few.
        own = np.unique(cells[rows], return_inverse=True)[1]
        shares = by_shape[rows] / by_shape.sum()
        agreement = 1 - shares @ _within(own, signal[rows]).sum(axis=1) / unexplained
        spreads = _within(own, ranks[rows]) / variances
        # A few copies among many looser clusters are judged by their own rows.
        by_cell = np.bincount(own, np.sqrt(spreads).mean(axis=1))[own] / np.bincount(own)[own]
        variation = np.where(by_cell < _AS_COPIES, by_cell, np.mean(np.sqrt(shares @ spreads)))
        chance = np.clip(agreement, 0.01, 1) ** (4 * variation**2)
        # Rows that are alone already show validation what a new subject is like.
        alone = np.count_nonzero(np.bincount(cells) == 1) / len(cells)
        chance = np.where(variation > 0.2, np.maximum(chance - alone, 0) / (1 - alone), chance)
        # Keeping only some groups whole serves neither new subjects nor recurring ones well.
        chances = np.zeros(len(cells))
        chances[rows] = by_shape[rows] * (chance**3 / (chance**3 + (1 - chance) ** 3))
        if is_class:
            chances[rows] *= ~_is_most_of_class(own, rows, y, is_distinct)
        return cells, chances

    weighed = (weigh(*x) for x in _candidates(table, spans, places, key) if x[1].sum() >= 1)
    if (nearest := next(weighed, None)) is None:
        return groups
    strongest = max(chain([nearest], weighed), key=lambda each: each[1].sum())
    draws = key.child("draws").generator().random(len(inputs))
    for cells, chances in (nearest, strongest):
        _, starts, own = np.unique(cells, return_index=True, return_inverse=True)
        leaders = starts[own]
        groups = np.where(draws[leaders] < chances[leaders], groups[leaders], groups)
    return np.unique(groups, return_inverse=True)[1]


def _candidates(
    table: HostArray, spans: HostArray, places: HostArray, key: Key
) -> Iterator[Candidate]:
    """`table` has the distinct rows, and `places` each row's place among them."""
    usual_size = min(USUAL_SIZE, len(places) / 20)
    yield _clusters(spans, places, usual_size, key.child("links"))
    # A subject's fixed traits repeat, while what is measured at each visit doesn't.
    repeats = np.mean(spans[:, :, 1] - spans[:, :, 0] > 1.5 / len(spans), axis=0) > 0.6
    if 1 < repeats.sum() < len(repeats):
        same = number_rows(table[:, repeats])
        own = rank_spans(table[np.unique(same, return_index=True)[1]][:, repeats])
        yield _clusters(own, same[places], usual_size, key.child("traits"))
    for shares in spans[:, :, 0].T:
        cells = np.rint(shares * np.float64(len(spans))).astype(np.intp)[places]  # The ranks.
        counts = np.bincount(cells)
        chances = np.where(counts > 1, 1 / (1 + (counts / usual_size) ** 4), 0)[cells]
        # A measurement's few chance ties are no subjects.
        yield cells, chances * min(1, 2 * chances.mean()) ** 2


def _most_varied(sample: HostArray) -> HostArray:
    ordered = np.sort(sample, axis=0)
    n_distinct = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    count = np.clip(np.count_nonzero(n_distinct), 1, MAX_COLUMNS)
    return np.argsort(-n_distinct, kind="stable")[:count]


def _clusters(spans: HostArray, places: HostArray, usual_size: float, key: Key) -> Candidate:
    clusters, chances = link_rows(spans, np.bincount(places), usual_size, key)
    return clusters[places], chances[places]


def _signal(y: HostArray, is_class: bool, key: Key) -> HostArray:
    """The targets as a few centred columns."""
    if is_class:
        signal = key.generator().normal(size=(y.max() + 1, 4))[y]
    else:
        signal = rank_spans(y.reshape(len(y), -1)[:, :4]).mean(axis=2, dtype=np.float64)
    return np.asarray(signal - signal.mean(axis=0))


def _linear_error(ranks: HostArray, signal: HostArray) -> float:
    fitted = ranks @ np.linalg.lstsq(ranks.T @ ranks, ranks.T @ signal, rcond=1e-5)[0]
    return float(np.sum((signal - fitted) ** 2) / max(len(ranks) - ranks.shape[1], 1)) + 1e-12


def _within(cells: HostArray, values: HostArray) -> HostArray:
    """Each value's estimate of its column's variance within its cell."""
    sums = cell_sums(cells, cells.max() + 1, values, np.ones(len(cells)))[cells]
    sizes = sums[:, -1:]
    return np.asarray((values - sums[:, :-1] / sizes) ** 2 * sizes / np.maximum(sizes - 1, 1))


def _is_most_of_class(
    cells: HostArray, rows: HostArray, y: HostArray, is_distinct: HostArray
) -> HostArray:
    """Whether the cells of `rows` have most of their class's distinct rows: that is its shape."""
    pairs = np.unique(cells * (y.max() + 1) + y[rows], return_inverse=True)[1]
    own = np.bincount(pairs, is_distinct[rows])[pairs]
    return np.asarray((own > 1) & (2 * own > np.bincount(y, is_distinct)[y[rows]]))

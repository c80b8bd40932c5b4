"""Choose each column's bins."""

from functools import lru_cache

import numpy as np

from mgbdt.runtime import Rows, kernel, parallel_map
from mgbdt.runtime.rows import Runs, run_uniforms
from mgbdt.types import HostArray

EDGE_SLOTS = 256
SAMPLE_PER_BIN = 256
_COLUMNS_PER_TASK = 16
_COLUMNS_PER_EXCHANGE = 128
_ROWS_PER_TURN = 2048
_CAP_ATTEMPTS = 8


def find_edges(inputs: HostArray, rows: Rows, max_bins: int) -> HostArray:
    """Each column's upper bin edges, padded with +inf: shape (columns, `EDGE_SLOTS`).

    A value's code is 1 plus the number of edges below it. NaN's code is 0.
    """
    sample = sample_rows(rows, max_bins)
    edges = np.full((inputs.shape[1], EDGE_SLOTS), np.inf, np.float32)

    def fill(first: int) -> None:
        part = edges[first : first + _COLUMNS_PER_TASK]
        columns = _gather(inputs, sample, first, len(part))
        columns.sort(axis=1)
        cut_sorted(columns, max_bins, part)

    if rows.is_shard:
        _fill_together(inputs, sample, rows, max_bins, edges)
    else:
        parallel_map(fill, range(0, len(edges), _COLUMNS_PER_TASK))
    return edges


def _fill_together(
    inputs: HostArray, sample: HostArray, rows: Rows, max_bins: int, edges: HostArray
) -> None:
    """Shards pool their samples with each column sorted apart, so no row leaves its shard."""
    for first in range(0, len(edges), _COLUMNS_PER_EXCHANGE):
        part = edges[first : first + _COLUMNS_PER_EXCHANGE]
        own = np.sort(_gather(inputs, sample, first, len(part)))
        cut_sorted(np.sort(np.hstack(rows.collect(own))), max_bins, part)


def sample_rows(rows: Rows, max_bins: int) -> HostArray:
    """The local rows that the edges are read from."""
    return _sample(rows.runs, SAMPLE_PER_BIN * (max_bins + 1) / rows.total_count)


@lru_cache(maxsize=16)
def _sample(runs: Runs, fraction: float) -> HostArray:
    return np.flatnonzero(run_uniforms(0, runs) < fraction)


def _gather(inputs: HostArray, sample: HostArray, first: int, count: int) -> HostArray:
    """Some columns of the sampled rows, as rows."""
    columns = np.empty((count, len(sample)), np.float32)
    for start in range(0, len(sample), _ROWS_PER_TURN):
        rows = slice(start, start + _ROWS_PER_TURN)
        columns[:, rows] = inputs[sample[rows], first : first + count].T
    return columns


def cut_sorted(columns: HostArray, max_bins: int, edges: HostArray) -> None:
    """Write the edges for rows of sorted values, in which NaN comes last."""
    size = columns.shape[1] + 1
    _cut_sorted(columns, max_bins, edges, np.empty(size, np.float32), np.empty(size, np.int64))


@kernel
def _cut_sorted(
    columns: HostArray, max_bins: int, edges: HostArray, values: HostArray, counts: HostArray
) -> None:
    for column in range(len(columns)):
        distinct, run = 0, 0
        ordered = columns[column]
        stop = len(ordered)
        while stop > 0 and np.isnan(ordered[stop - 1]):
            stop -= 1
        for at in range(stop):
            ends = (at + 1 == stop) | (ordered[at] != ordered[min(at + 1, stop - 1)])
            values[np.uint64(distinct)], counts[np.uint64(distinct)] = ordered[at], run + 1
            distinct += ends
            run = 0 if ends else run + 1
        cut_distinct(values[:distinct], counts[:distinct], max_bins, edges[column])


@kernel
def cut_distinct(values: HostArray, counts: HostArray, max_bins: int, edges: HostArray) -> None:
    """Cut between distinct sorted values, into bins of about equal counts.

    Counts are capped at one bin's worth, so that a common value doesn't use up the bins.
    """
    cap = 1 if len(values) <= max_bins else 2**40
    for attempt in range(_CAP_ATTEMPTS):
        total = 0
        for at in range(len(counts)):
            total += min(counts[at], cap)
        share = (total + max_bins - 1) // max_bins
        if share >= cap or attempt + 1 == _CAP_ATTEMPTS:
            break
        cap = share

    n_edges, filled = 0, 0
    for at in range(len(values) - 1):
        filled += min(counts[at], cap) * max_bins
        if filled >= total:
            filled %= total
            low, high = values[at], values[at + 1]
            middle = np.float32((np.float64(low) + np.float64(high)) / 2)
            edges[n_edges] = middle if middle < high else low
            n_edges += 1

"""Turn inputs on a GPU into one-byte codes, laid out for the histogram kernel."""

from typing import Any, NamedTuple

import numpy as np

from mgbdt.runtime import Rows, parallel_map, row_ranges
from mgbdt.types import Array, HostArray
from mgbdt_backends.cuda.arguments import Arguments
from mgbdt_backends.cuda.gpu import Gpu
from mgbdt_backends.cuda.source import LANES, TILE_ROWS, blocks
from mgbdt_backends.native.binning import group_columns
from mgbdt_backends.native.edges import EDGE_SLOTS, cut_sorted, sample_rows

_SORTING_BYTES = 28
"""For each sampled value: its key, the sort's copies of that, and the value itself."""


class GpuBins(NamedTuple):
    edges: HostArray
    most_bins: int
    """In any one group."""
    fields: dict[str, Any]
    """The first part of the kernels' `Growth`."""


def bin_inputs(gpu: Gpu, inputs: Array, rows: Rows, max_bins: int) -> GpuBins:
    xp, (n_rows, n_columns) = gpu.xp, inputs.shape
    edges = _find_edges(gpu, inputs, sample_rows(rows, max_bins), max_bins)
    columns, bin_offsets = group_columns(2 + np.count_nonzero(edges < np.inf, axis=1), LANES)
    fields = {
        "codes": xp.empty((len(columns), n_rows, LANES), np.uint8),
        "columns": xp.asarray(columns.astype(np.int32)),
        "n_rows": n_rows,
        "n_columns": n_columns,
        "n_groups": len(columns),
    }
    by_group = xp.asarray(np.ascontiguousarray(edges[columns].transpose(0, 2, 1)))
    job = Arguments("Encoding", inputs=inputs, edges=by_group, **fields)
    gpu.launch("encode", blocks(n_rows, TILE_ROWS) * len(columns), job)
    fields |= {
        "places": xp.asarray(np.argsort(columns.ravel()[:n_columns]).astype(np.int32)),
        "bin_offsets": xp.asarray(bin_offsets.astype(np.int32)),
        "n_bins": int(bin_offsets[-1]),
    }
    return GpuBins(edges, int(np.diff(bin_offsets).max()), fields)


def _find_edges(gpu: Gpu, inputs: Array, sample: HostArray, max_bins: int) -> HostArray:
    """The GPU sorts a sample of each column, and the native engine cuts it."""
    xp, n_columns = gpu.xp, inputs.shape[1]
    edges = np.full((n_columns, EDGE_SLOTS), np.inf, np.float32)
    job = Arguments("Sampling", inputs=inputs, sample=xp.asarray(sample), n_sampled=len(sample))
    batch = max(1, gpu.workspace_bytes // (_SORTING_BYTES * max(len(sample), 1)))
    for first in range(0, n_columns, batch):
        part = edges[first : first + batch]
        values = xp.empty((len(part), len(sample)), np.float32)
        keys = xp.empty(values.size, np.uint64)
        job.set(keys=keys, values=values, n_cells=keys.size)
        job.set(n_columns=n_columns, first_column=first)
        gpu.launch("write_sort_keys", blocks(keys.size), job)
        keys.sort()
        gpu.launch("read_sort_keys", blocks(keys.size), job)
        _cut(values.get(), max_bins, part)
    return edges


def _cut(columns: HostArray, max_bins: int, edges: HostArray) -> None:
    parts = [slice(*span) for span in row_ranges(*columns.shape)]
    parallel_map(lambda part: cut_sorted(columns[part], max_bins, edges[part]), parts)

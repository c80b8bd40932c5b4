"""A forest's copy on a GPU."""

import numpy as np

from mgbdt.errors import DataError
from mgbdt.forest import Forest
from mgbdt.types import Array, HostArray
from mgbdt_backends.cuda.arguments import Arguments
from mgbdt_backends.cuda.gpu import Gpu
from mgbdt_backends.cuda.source import LANES, THREADS, blocks

_MOST_STAGED_COLUMNS = 256
_COLUMNS_PER_WALK = 4
"""Staging this many columns costs about what it saves on one tree."""


class GpuForest:
    def __init__(self, gpu: Gpu, forest: Forest) -> None:
        self._gpu = gpu
        self._n_inputs, self._n_outputs = forest.n_inputs, forest.n_outputs
        bands, members = _bands(forest)
        names = ("feature", "threshold", "missing_left", "children", "values")
        arrays = {"bands": bands, "members": members, **{n: getattr(forest, n) for n in names}}
        self._arrays = {name: gpu.xp.asarray(array) for name, array in arrays.items()}
        self._n_bands = len(bands) - 1
        self._is_narrow = self._n_bands == forest.n_outputs >= THREADS // LANES
        walks = len(members) if self._is_narrow else len(members) / self._n_bands
        self._is_staged = forest.n_inputs <= min(_MOST_STAGED_COLUMNS, _COLUMNS_PER_WALK * walks)

    def accumulate(self, inputs: Array, outputs: Array) -> None:
        n_rows, n_inputs = len(inputs), self._n_inputs
        if inputs.shape != (n_rows, n_inputs):
            raise DataError(
                f"This forest takes rows of {n_inputs} columns, not shape {inputs.shape}."
            )
        if outputs.shape != (n_rows, self._n_outputs):
            raise ValueError(f"outputs must have the shape {(n_rows, self._n_outputs)}.")
        job = Arguments("Prediction", **self._arrays, inputs=inputs, outputs=outputs)
        job.set(n_rows=n_rows, n_inputs=n_inputs, n_outputs=self._n_outputs)
        job.set(n_bands=self._n_bands, is_staged=self._is_staged)
        shared = 4 * LANES * n_inputs * self._is_staged
        if self._is_narrow:
            self._gpu.launch("add_narrow_bands", blocks(n_rows, LANES), job, shared)
        else:
            self._gpu.launch("add_bands", blocks(n_rows, LANES) * self._n_bands, job, shared)


def _bands(forest: Forest) -> tuple[HostArray, HostArray]:
    """Cut the outputs wherever a tree starts or stops, and list each band's trees in order."""
    starts, stops = forest.first_output, forest.first_output + forest.width
    cuts = np.unique(np.concatenate([[0, forest.n_outputs], starts, stops]))
    first_band = np.searchsorted(cuts, starts)
    counts = np.searchsorted(cuts, stops) - first_band
    tree = np.repeat(np.arange(forest.n_trees), counts)
    band = np.arange(len(tree)) + (first_band - counts.cumsum() + counts)[tree]
    order = np.argsort(band, kind="stable")
    tree, band = tree[order], band[order]
    roots = np.where(np.diff(forest.split_offsets) > 0, forest.split_offsets[:-1], -1)
    first_values = forest.value_offsets[tree] + cuts[band] - starts[tree]
    return (
        np.column_stack([cuts, np.searchsorted(band, np.arange(len(cuts)))]),
        np.column_stack([roots[tree], first_values, forest.width[tree]]),
    )

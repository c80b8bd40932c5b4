"""The native engine as a `TreeBackend`."""

from typing import Literal

import numpy as np

from mgbdt.errors import DataError
from mgbdt.forest import Forest
from mgbdt.interfaces import TreeBackend
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.jit import read_only
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import Binned, bin_inputs
from mgbdt_backends.native.edges import find_edges
from mgbdt_backends.native.grower import grow
from mgbdt_backends.native.heap import to_forest
from mgbdt_backends.native.plan import make_plan
from mgbdt_backends.native.shard_grower import ShardBins, grow_on_shard

MAX_ROWS = 2**31 - 1


class NativeSpec(BackendSpec):
    """mgbdt's own histogram engine."""

    kind: Literal["native"] = "native"
    sketch: Literal[1, 3, 7, 15] = 7
    """A tree with more outputs than this chooses its splits on this many random sums of them."""


class NativeBackend(TreeBackend[NativeSpec]):
    spec_type = NativeSpec
    traits = frozenset({"vector_leaves", "split_noise", "any_scale", "shards", "monotone"})

    def prepare(self, inputs: HostArray, rows: Rows, growth: Growth) -> Binned | ShardBins:
        if len(inputs) > MAX_ROWS:
            raise DataError(f"One process can train on {MAX_ROWS:,} rows. Use Dask for more.")
        inputs = read_only(inputs)
        binned = bin_inputs(inputs, find_edges(inputs, rows, growth.max_bins))
        return ShardBins(binned, rows, int(rows.largest(rows.count))) if rows.is_shard else binned

    def boost(
        self,
        prepared: Binned | ShardBins,
        residuals: HostArray,
        weights: HostArray | None,
        growth: Growth,
        key: Key,
        signs: HostArray | None = None,
    ) -> Forest:
        n_rows, n_outputs = residuals.shape
        binned, rows = prepared[:2] if isinstance(prepared, ShardBins) else (prepared, Rows(n_rows))
        weights = read_only(np.ones(n_rows, np.float32) if weights is None else weights)
        if not n_rows == len(weights) == binned.codes.shape[1]:
            raise ValueError("Inputs, residuals and weights must have the same rows.")
        residuals, sketch = read_only(residuals), self.spec.sketch
        plan = make_plan(growth, len(binned.edges), residuals, weights, rows, sketch, key, signs)
        if isinstance(prepared, ShardBins):
            heap = grow_on_shard(prepared, plan, residuals, weights)
        else:
            heap = grow(binned, plan, residuals, weights)
        return to_forest(heap, binned.edges, n_outputs)

    boost_monotone = boost

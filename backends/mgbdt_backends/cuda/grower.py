"""Queue the kernels that grow trees. The host waits only once, for the finished trees."""

import numpy as np

from mgbdt.runtime.threads import check_cancelled
from mgbdt.types import Array
from mgbdt_backends.cuda.arguments import Arguments
from mgbdt_backends.cuda.binning import GpuBins
from mgbdt_backends.cuda.gpu import Gpu
from mgbdt_backends.cuda.source import (
    HISTOGRAM_THREADS,
    LANES,
    STRIP_ROWS,
    THREADS,
    TILE_ROWS,
    blocks,
)
from mgbdt_backends.cuda.workspace import make_workspace
from mgbdt_backends.native.heap import Heap
from mgbdt_backends.native.plan import TreePlan

_SETTINGS = (
    "learning_rate", "l2", "min_weight", "split_noise", "row_fraction", "weight_scale",
    "residual_bits", "n_channels", "max_depth", "tree_width", "n_trees",
)  # fmt: skip


class GpuGrower:
    """The work of one call to `boost`."""

    def __init__(
        self, gpu: Gpu, binned: GpuBins, plan: TreePlan, residuals: Array, weights: Array | None
    ) -> None:
        xp = gpu.xp
        self.gpu, self.binned, self.plan, self.n_rows = gpu, binned, plan, len(residuals)
        shape = (len(plan.row_keys), plan.n_trees, 2**plan.max_depth)
        self.splits = xp.empty((*shape, 2), np.int32)
        self.values = xp.empty((*shape, plan.tree_width), np.float32)
        self.space = make_workspace(gpu, binned, plan)
        self.job = Arguments(
            "Growth",
            **binned.fields,
            **self.space.fields,
            **{name: getattr(plan, name) for name in _SETTINGS},
            weights=weights,
            sketch=xp.asarray((plan.channels * plan.signs).astype(np.int32)),
            noise_keys=xp.asarray(plan.noise_keys) if plan.split_noise else None,
            allowed=None if plan.allowed.all() else xp.asarray(plan.allowed),
            monotone=None if plan.monotone is None else xp.asarray(plan.monotone),
            n_outputs=residuals.shape[1],
            residuals=residuals.T.copy(order="C"),
            largest=xp.zeros(shape[:2], np.uint32),
            splits=self.splits,
            values=self.values,
        )

    def grow(self) -> Heap:
        plan = self.plan
        for first in range(0, plan.n_trees, self.space.batch_trees):
            self.n_trees = min(self.space.batch_trees, plan.n_trees - first)
            self.job.set(first_tree=first, batch_trees=self.n_trees)
            for number, row_key in enumerate(plan.row_keys):
                check_cancelled()
                self.job.set(round=number, row_key=row_key)
                self._start_round()
                for level in range(plan.max_depth):
                    self._grow_level(level)
                self._finish_leaves()
        splits = self.splits.get()
        splits[:, :, 0] = -1  # There is no node 0.
        column, rule = np.ascontiguousarray(splits[..., 0]), splits[..., 1]
        return Heap(column, rule.astype(np.uint8), rule > 255, self.values.get())

    def _launch(self, kernel: str, blocks_per_tree: int, **options: int) -> None:
        self.gpu.launch(kernel, blocks_per_tree * self.n_trees, self.job, **options)

    def _start_round(self) -> None:
        plan, n_rows = self.plan, self.n_rows
        self._launch("update_residuals", plan.tree_width * blocks(n_rows, STRIP_ROWS))
        self._launch("write_records", blocks(n_rows), shared=8 * THREADS * plan.n_channels)
        if plan.row_fraction < 1:
            self._launch("sample_rows", blocks(n_rows, TILE_ROWS))

    def _grow_level(self, level: int) -> None:
        plan, space, width = self.plan, self.space, 2**level
        self.job.set(level=level)
        if space.fields["subtracts"]:
            # Levels take turns in two runs of slots, and the last level has the longer.
            runs = (
                (0, space.level_nodes) if (plan.max_depth - level) % 2 else (space.level_nodes, 0)
            )
            self.job.set(first_slot=runs[0], parent_slot=runs[1])
        for first in range(width, 2 * width, space.level_nodes):
            n_nodes = min(space.level_nodes, 2 * width - first)
            self.job.set(first_node=first, n_nodes=n_nodes)
            self._split_nodes(n_nodes)
            if level + 1 < plan.max_depth:
                self._launch("partition", n_nodes + blocks(self.n_rows, TILE_ROWS) - 1)

    def _split_nodes(self, n_nodes: int) -> None:
        n_groups, n_channels = self.binned.fields["n_groups"], self.plan.n_channels
        later_chunks = blocks(self.n_rows, self.space.fields["chunk_rows"]) - 1
        if later_chunks:
            self._launch("clear_histograms", n_nodes * n_groups * n_channels)
        self._launch(
            "build_histograms",
            (n_nodes + later_chunks) * n_groups * n_channels,
            shared=8 * LANES * self.binned.most_bins,
            threads=HISTOGRAM_THREADS,
        )
        self._launch(f"search_{n_channels}", n_nodes * n_groups)
        self.gpu.launch("choose_splits", blocks(self.n_trees * n_nodes), self.job)

    def _finish_leaves(self) -> None:
        plan, n_rows = self.plan, self.n_rows
        self.space.fields["leaf_sums"].fill(0)
        self._launch("find_leaves", blocks(n_rows))
        self._launch("sum_leaves", (1 + plan.tree_width) * blocks(n_rows, STRIP_ROWS))
        n_values = self.n_trees * plan.tree_width * 2**plan.max_depth
        self.gpu.launch("write_values", blocks(n_values), self.job)

"""The GPU engine as a `TreeBackend`."""

from typing import Literal

from mgbdt.errors import PluginError
from mgbdt.forest import Forest
from mgbdt.interfaces import TreeBackend
from mgbdt.runtime import Key, Rows
from mgbdt.specs import BackendSpec, Growth
from mgbdt.types import Array, HostArray
from mgbdt_backends.cuda.binning import GpuBins, bin_inputs
from mgbdt_backends.cuda.device import CudaDevice, current_device
from mgbdt_backends.cuda.gpu import REQUIREMENT, Gpu, current_gpu_number
from mgbdt_backends.cuda.grower import GpuGrower
from mgbdt_backends.native.heap import to_forest
from mgbdt_backends.native.plan import make_plan


class CudaSpec(BackendSpec):
    """The native engine's trees, grown on an NVIDIA GPU."""

    kind: Literal["cuda"] = "cuda"
    sketch: Literal[1, 3, 7, 15] = 7
    """As in the native engine, whose trees it then matches."""


class CudaBackend(TreeBackend[CudaSpec]):
    spec_type = CudaSpec
    traits = frozenset({"vector_leaves", "split_noise", "any_scale", "monotone"})
    library = "cupy"
    requirement = REQUIREMENT

    @classmethod
    def is_available(cls) -> bool:
        """Whether CuPy imports, sees a GPU, and can build and load the kernels for it."""
        try:
            cupy = cls.import_library()
            Gpu(cupy, current_gpu_number(cupy))
        except PluginError:
            return False
        return True

    @property
    def device(self) -> CudaDevice:
        return current_device(self.import_library())

    def prepare(self, inputs: Array, rows: Rows, growth: Growth) -> GpuBins:
        gpu = self.device.gpu
        if len(inputs) != rows.count:
            raise ValueError(f"The inputs have {len(inputs)} rows, not {rows.count}.")
        with gpu.explaining_failures():
            return bin_inputs(gpu, gpu.floats(inputs), rows, growth.max_bins)

    def boost(
        self,
        prepared: GpuBins,
        residuals: Array,
        weights: Array | None,
        growth: Growth,
        key: Key,
        signs: HostArray | None = None,
    ) -> Forest:
        gpu, (n_rows, n_outputs) = self.device.gpu, residuals.shape
        if n_rows != prepared.fields["n_rows"] or (weights is not None and len(weights) != n_rows):
            raise ValueError("Inputs, residuals and weights must have the same rows.")
        with gpu.explaining_failures():
            weights = None if weights is None else gpu.floats(weights)
            residuals = gpu.floats(residuals)
            rows = residuals, weights, Rows(n_rows, device=self.device)
            plan = make_plan(growth, len(prepared.edges), *rows, self.spec.sketch, key, signs)
            heap = GpuGrower(gpu, prepared, plan, residuals, weights).grow()
        return to_forest(heap, prepared.edges, n_outputs)

    boost_monotone = boost

"""One GPU, through CuPy: finding it, its memory and its compiled kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mgbdt.errors import PluginError, TooLargeError
from mgbdt.types import Array
from mgbdt_backends.cuda.arguments import Arguments
from mgbdt_backends.cuda.source import LANES, OPTIONS, THREADS, source
from mgbdt_backends.native.edges import EDGE_SLOTS

REQUIREMENT = '"cupy-cuda13x[ctk]" (or "cupy-cuda12x[ctk]", with a CUDA 12 driver)'
MAX_ROWS = 2**30
"""Kernels number rows in 32 bits."""
_WORKSPACE_SHARE = 16
"""One call's working space is held to the card's memory over this, where it can be."""


def current_gpu_number(cupy: Any) -> int:
    try:
        cupy.cuda.runtime.getDeviceCount()
        return int(cupy.cuda.runtime.getDevice())
    except RuntimeError as error:
        raise PluginError(
            f"The 'cuda' backend found no usable NVIDIA GPU ({error}). Check that nvidia-smi lists "
            "one, and that CUDA_VISIBLE_DEVICES doesn't hide it. A CUDA 12 driver needs "
            "cupy-cuda12x in place of cupy-cuda13x. backend='native' grows the same trees on the "
            "CPU."
        ) from error


class Gpu:
    """Holds nothing that a launch changes, so threads may share it."""

    def __init__(self, cupy: Any, number: int) -> None:
        self.xp = cupy
        card = cupy.cuda.runtime.getDeviceProperties(number)
        self.name: str = card["name"].decode()
        self.memory: int = card["totalGlobalMem"]
        self.n_processors: int = card["multiProcessorCount"]
        self.workspace_bytes = self.memory // _WORKSPACE_SHARE
        self._kernels: dict[str, Any] = {}
        try:
            self._module = cupy.RawModule(code=source(), options=OPTIONS)
            self._kernel("build_histograms").max_dynamic_shared_size_bytes = 8 * EDGE_SLOTS * LANES
        except Exception as error:  # CuPy's loader, NVRTC and the driver each have their own.
            raise PluginError(
                f"The 'cuda' backend could not build its kernels for the {self.name} ({error}). "
                "It needs compute capability 7.5 or later, and CUDA's libraries: "
                f"pip install {REQUIREMENT}"
            ) from error

    def launch(
        self, kernel: str, n_blocks: int, job: Arguments, shared: int = 0, threads: int = THREADS
    ) -> None:
        """Queue a kernel, with `shared` bytes of dynamic shared memory for each block."""
        if n_blocks:
            self._kernel(kernel)((n_blocks,), (threads,), (job.packed,), shared_mem=shared)

    def floats(self, array: Array) -> Array:
        """The array as kernels read it: here, float32 and in C order."""
        if len(array) > MAX_ROWS:
            raise TooLargeError(f"The 'cuda' backend takes at most {MAX_ROWS:,} rows.")
        return self.xp.asarray(array, dtype=np.float32, order="C")

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except self.xp.cuda.memory.OutOfMemoryError as error:
            raise TooLargeError(
                f"The {self.name} ran out of its {self.memory / 1e9:,.1f} GB of memory ({error}) "
                "Use narrower layers, fewer rows or a smaller n_jobs, close other programs that "
                "use the GPU, or train with backend='native'."
            ) from error

    def _kernel(self, name: str) -> Any:
        if name not in self._kernels:
            self._kernels[name] = self._module.get_function(name)
        return self._kernels[name]

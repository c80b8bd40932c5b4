"""A GPU as the place where a fit's arrays live."""

from contextlib import AbstractContextManager
from functools import cache
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mgbdt.forest import Forest
from mgbdt.runtime import Device, Key
from mgbdt.runtime.random import normal_table
from mgbdt.types import Array
from mgbdt_backends.cuda.arguments import Arguments
from mgbdt_backends.cuda.gpu import Gpu, current_gpu_number
from mgbdt_backends.cuda.predictor import GpuForest
from mgbdt_backends.cuda.source import blocks


class CudaDevice(Device):
    def __init__(self, gpu: Gpu) -> None:
        self.gpu, self.xp = gpu, gpu.xp
        self._normal_table = self.put(normal_table())
        # A forest never changes, so it is uploaded once, and freed with the original.
        self._predictors: WeakKeyDictionary[Forest, GpuForest] = WeakKeyDictionary()

    def explaining_failures(self) -> AbstractContextManager[None]:
        return self.gpu.explaining_failures()

    def put(self, array: Array) -> Array:
        with self.explaining_failures():
            return self.xp.asarray(array)

    def normal(self, key: Key, first_row: int, shape: tuple[int, int]) -> Array:
        with self.explaining_failures():
            noise = self.xp.empty(shape, np.float32)
        job = Arguments("Noise", table=self._normal_table, noise=noise, key=key.value)
        job.set(first_row=first_row, n_cells=noise.size, n_columns=shape[1])
        self.gpu.launch("fill_normal", blocks(noise.size), job)
        return noise

    def accumulate(self, forest: Forest, inputs: Array, outputs: Array) -> None:
        with self.explaining_failures():
            if (predictor := self._predictors.get(forest)) is None:
                predictor = self._predictors[forest] = GpuForest(self.gpu, forest)
            predictor.accumulate(self.gpu.floats(inputs), outputs)


def current_device(cupy: Any) -> CudaDevice:
    """The device for the GPU that is current in this thread."""
    number = current_gpu_number(cupy)
    with _opening:
        return _open(cupy, number)


_opening = Lock()


@cache
def _open(cupy: Any, number: int) -> CudaDevice:
    return CudaDevice(Gpu(cupy, number))

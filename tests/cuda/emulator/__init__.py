"""Stands in for the `cupy` module, so that the backend's host code runs unchanged on a CPU."""

from types import SimpleNamespace

import numpy as np

from tests.cuda.emulator.arrays import (
    MEMORY,
    DeviceArray,
    OutOfMemoryError,
    array,
    asarray,
    empty,
    on_device,
)
from tests.cuda.emulator.modules import RawModule

__all__ = ["RawModule", "array", "asarray", "cuda", "empty", "ndarray"]

ndarray = DeviceArray
_CARD = {"name": b"emulated GPU", "totalGlobalMem": MEMORY, "multiProcessorCount": 8}

cuda = SimpleNamespace(
    runtime=SimpleNamespace(
        getDeviceCount=lambda: 1, getDevice=lambda: 0, getDeviceProperties=lambda number: _CARD
    ),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
)


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    found = getattr(np, name)
    return on_device(found) if callable(found) and not isinstance(found, type) else found

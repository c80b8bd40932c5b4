"""These tests run the kernels on the CPU, or on a real GPU if MGBDT_REAL_GPU=1."""

import os
import sys
from importlib import import_module

import pytest

from mgbdt_backends.cuda import CudaBackend, CudaSpec
from tests.cuda import emulator


@pytest.fixture(autouse=True)
def cupy(monkeypatch):
    if os.environ.get("MGBDT_REAL_GPU") != "1":
        monkeypatch.setitem(sys.modules, "cupy", emulator)
    module = import_module("cupy")
    if os.environ.get("MGBDT_EXACT_ALLOCATIONS") == "1":
        module.cuda.set_allocator(None)  # A pool's slack would hide overruns from memcheck.
    return module


@pytest.fixture
def device(cupy):
    return CudaBackend(CudaSpec()).device

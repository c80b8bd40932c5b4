"""Where and how work runs: devices, rows, threads, keyed randomness and compiled kernels."""

from typing import TYPE_CHECKING

from mgbdt.runtime.device import HOST, Device
from mgbdt.runtime.jit import kernel
from mgbdt.runtime.lazy import LazyModule
from mgbdt.runtime.random import Key
from mgbdt.runtime.rows import Rows
from mgbdt.runtime.threads import available_threads, parallel_map, row_ranges, thread_budget

if not TYPE_CHECKING:  # They import Numba, which nothing needs until a kernel is compiled.
    raw, simd = LazyModule(f"{__name__}.raw"), LazyModule(f"{__name__}.simd")

__all__ = [
    "HOST",
    "Device",
    "Key",
    "Rows",
    "available_threads",
    "kernel",
    "parallel_map",
    "row_ranges",
    "thread_budget",
]

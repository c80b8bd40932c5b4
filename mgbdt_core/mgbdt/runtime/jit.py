"""The one way that kernels are compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from mgbdt.runtime.kernel_cache import KernelCache, record_sources
from mgbdt.types import HostArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, as serial code that releases the GIL.

    Numba's own parallel layers kill forked children or abort under concurrent callers, so
    threads come from `parallel_map`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=True)(
        function
    )
    fingerprint = record_sources(function)
    if Path(function.__code__.co_filename).is_file() and function.__closure__ is None:
        compiled._cache = KernelCache(function, fingerprint)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Let kernels call `function`, which neither makes nor returns an array.

    It compiles faster than a kernel, as Python needs no way in, and counts no references.
    """
    record_sources(function)
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


@kernel
def aligned_zeros(size: int, dtype: Any) -> HostArray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    padded = np.zeros(size + 64, dtype)
    skip = (-np.int64(padded.ctypes.data) % 64) // padded.itemsize
    return padded[skip : skip + size]


def read_only(array: ArrayLike) -> HostArray:
    """A C-ordered float32 view that can't be written: one array type, so one compilation."""
    view = np.ascontiguousarray(array, np.float32).view()
    view.flags.writeable = False
    return view

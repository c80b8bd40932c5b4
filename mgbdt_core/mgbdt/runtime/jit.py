"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike

from mgbdt.types import HostArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, as serial code that releases the GIL.

    Numba's own parallel layers kill forked children or abort under concurrent callers, so
    threads come from `parallel_map`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No writable folder: compile again in each process.
        compiled.enable_caching()
    return cast(Function, compiled)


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

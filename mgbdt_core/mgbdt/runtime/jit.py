"""The one way that kernels are compiled. Numba is imported when the first of them is called."""

from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mgbdt.errors import MGBDTError
from mgbdt.runtime.fingerprints import fingerprint, record_source
from mgbdt.types import HostArray

Function = TypeVar("Function", bound=Callable[..., Any])

stand_in_rows = 2000
"""The rows that NumPy stand-ins may still take, counted over all their calls. That much work costs
about what starting Numba does. Once Numba runs, they take none."""
_new_subroutines: list[Callable[..., Any]] = []
"""Those that Numba has not been told of."""


def kernel(function: Function) -> Function:
    """Compile `function` on first use, as serial code that releases the GIL.

    It may neither make nor return an array: counting references would slow it and its compilation.
    Numba's own parallel layers kill forked children or abort under concurrent callers, so
    threads come from `parallel_map`.
    """
    record_source(function)
    return cast(Function, update_wrapper(_Kernel(function), function))


def subroutine(function: Function) -> Function:
    """Let kernels call `function`. From Python it runs as it is written."""
    record_source(function)
    _new_subroutines.append(function)
    return function


class _Kernel:
    """A function that Python and other kernels can call as they would Numba's dispatcher."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return (self._dispatcher or self.dispatcher)(*args, **keywords)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        from mgbdt.runtime.compiler import register_subroutine

        return register_subroutine(self.dispatcher.py_func)

    @property
    def dispatcher(self) -> Any:
        if self._dispatcher is None:
            import numba

            with numba.core.compiler_lock.global_compiler_lock:
                if self._dispatcher is None:
                    self._dispatcher = _dispatch(self.function)
        return self._dispatcher


def _dispatch(function: Callable[..., Any]) -> Any:
    """Hand a kernel to Numba, with the subroutines that it may call."""
    global stand_in_rows
    import numba

    from mgbdt.runtime.compiler import KernelCompiler, register_subroutine
    from mgbdt.runtime.kernel_cache import KernelCache

    if numba.config.DISABLE_JIT:
        raise MGBDTError(
            "NUMBA_DISABLE_JIT is set, but mgbdt's kernels use vector instructions and can't run "
            "as plain Python. Unset that variable, or set it to 0."
        )
    stand_in_rows = 0
    while _new_subroutines:
        register_subroutine(_new_subroutines.pop())
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(pipeline_class=KernelCompiler, **options)(function)
    if Path(function.__code__.co_filename).is_file() and function.__closure__ is None:
        compiled._cache = KernelCache(function, fingerprint(function))
    return compiled


def aligned_empty(size: int, dtype: DTypeLike) -> HostArray:
    """An array that starts on a cache line, so that no vector straddles two."""
    padded = np.empty(size + 64, dtype)
    skip = -padded.__array_interface__["data"][0] % 64 // padded.itemsize
    return padded[skip : skip + size]


def read_only(array: ArrayLike) -> HostArray:
    """A C-ordered float32 view that can't be written: one array type, so one compilation."""
    view = np.ascontiguousarray(array, np.float32).view()
    view.setflags(write=False)
    return view

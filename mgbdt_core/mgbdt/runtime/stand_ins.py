"""Answer a new process's first small calls in NumPy, so that it needn't wait for Numba.

A stand-in gives the same bits as its kernel, so no result tells which of them ran.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from mgbdt.runtime import jit
from mgbdt.runtime.jit import Function

MOST_ROWS = 256
"""A larger call goes to the kernel."""


def with_stand_in(stand_in: Callable[..., Any]) -> Callable[[Function], Function]:
    """Let `stand_in` answer for a function that runs kernels, whose first argument holds rows."""

    def decorate(compiled: Function) -> Function:
        @wraps(compiled, updated=())
        def choose(rows: Any, *args: Any) -> Any:
            if len(rows) > MOST_ROWS or jit.stand_in_rows <= 0:
                return compiled(rows, *args)
            jit.stand_in_rows -= len(rows)
            with np.errstate(all="ignore"):  # Kernels don't warn.
                return stand_in(rows, *args)

        return cast(Function, choose)

    return decorate

"""Answer small calls in NumPy, until they have cost as much as starting the compiler would.

A stand-in gives the same bits as its kernel, so no result tells which of them ran.
"""

from collections.abc import Callable
from functools import wraps
from time import perf_counter
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from mgbdt.runtime.jit import Function, compiler_started

MOST_ROWS = 256
allowance = SimpleNamespace(seconds=1.0)
"""What stand-ins may still spend. Importing Numba and loading cached kernels takes about this."""


def with_stand_in(
    stand_in: Callable[..., Any], most_rows: int | None = MOST_ROWS
) -> Callable[[Function], Function]:
    """Let `stand_in` answer for a function that runs kernels, whose first argument holds rows."""

    def decorate(compiled: Function) -> Function:
        @wraps(compiled, updated=())
        def choose(rows: Any, *args: Any) -> Any:
            is_time = compiler_started.is_set() or allowance.seconds <= 0
            if is_time or (most_rows is not None and len(rows) > most_rows):
                return compiled(rows, *args)
            start = perf_counter()
            with np.errstate(all="ignore"):  # Kernels don't warn.
                result = stand_in(rows, *args)
            allowance.seconds -= perf_counter() - start
            return result

        return cast(Function, choose)

    return decorate

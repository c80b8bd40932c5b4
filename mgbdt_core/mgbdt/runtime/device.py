"""Where a fit's arrays live."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from mgbdt.runtime.random import Key, fill_normal, normal_table
from mgbdt.runtime.threads import parallel_map, row_ranges
from mgbdt.types import Array, HostArray


def to_host(array: Array) -> HostArray:
    """The array as NumPy's, copied from a GPU if it is on one."""
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)


class Device:
    """The CPU. A backend for other hardware overrides all of it."""

    xp: Any = np
    """The array namespace."""

    def explaining_failures(self) -> AbstractContextManager[None]:
        """A context in which the hardware's errors, such as running out of memory, become ours."""
        return nullcontext()

    def put(self, array: Array) -> Array:
        """The array on this device; the same object if it is there already."""
        return to_host(array)

    def normal(self, key: Key, first_row: int, shape: tuple[int, int]) -> Array:
        """Standard Gaussian noise for the rows numbered from `first_row`."""
        noise = np.empty(shape, np.float32)

        def fill(span: tuple[int, int]) -> None:
            fill_normal(key.value, first_row + span[0], normal_table(), noise[span[0] : span[1]])

        parallel_map(fill, row_ranges(*shape))
        return noise

    def accumulate(self, forest: Any, inputs: Array, outputs: Array) -> None:
        """Add the leaves of a `Forest` to `outputs`, in place and in tree order."""
        forest.accumulate(inputs, outputs)


class _Host(Device):
    def __reduce__(self) -> str:
        return "HOST"  # So that `device is HOST` still holds in a copied or unpickled model.


HOST: Device = _Host()

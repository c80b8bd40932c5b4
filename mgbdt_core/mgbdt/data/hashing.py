"""Hashes of rows, for finding equal ones."""

import numpy as np

from mgbdt.runtime import kernel
from mgbdt.runtime.random import mix
from mgbdt.types import HostArray


def hash_rows(bits: HostArray) -> HostArray:
    """64 bits for each row of unsigned integers."""
    hashes = np.zeros(len(bits), np.uint64)
    _mix_in(bits, hashes)
    return hashes


@kernel
def _mix_in(bits: HostArray, hashes: HostArray) -> None:
    for row in range(len(bits)):
        for column in range(bits.shape[1]):
            hashes[row] = mix(hashes[row], bits[row, column])


def number_rows(table: HostArray) -> HostArray:
    """Number the distinct rows from 0, comparing them as float32."""
    bits = np.ascontiguousarray(table, np.float32).view(np.uint32)
    return np.unique(hash_rows(bits), return_inverse=True)[1]

"""Hashes of rows, for finding equal ones."""

import numpy as np

from mgbdt.runtime import kernel
from mgbdt.runtime.random import mix
from mgbdt.types import HostArray


@kernel
def hash_rows(bits: HostArray) -> HostArray:
    hashes = np.zeros(len(bits), np.uint64)
    for row in range(len(bits)):
        for value in bits[row]:
            hashes[row] = mix(hashes[row], value)
    return hashes


def number_rows(table: HostArray) -> HostArray:
    """Number the distinct rows from 0, comparing them as float32."""
    bits = np.ascontiguousarray(table, np.float32).view(np.uint32)
    return np.unique(hash_rows(bits), return_inverse=True)[1]

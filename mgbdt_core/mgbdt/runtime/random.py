"""Keyed randomness: a draw depends on its key and its row number, never on earlier draws.

Threads, shards, devices and resumed runs therefore see the same numbers.
"""

from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import Any

import numpy as np

from mgbdt.runtime.jit import kernel
from mgbdt.types import HostArray

NORMAL_BITS = 12
NORMALS_PER_HASH = 4


@dataclass(frozen=True)
class Key:
    """Names one use of randomness. `key.child("noise", epoch)` names an independent one."""

    value: int

    def child(self, *path: str | int) -> "Key":
        name = "/".join(map(str, (self.value, *path)))
        return Key(int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1)

    @property
    def seed(self) -> int:
        """A 31-bit seed, for other libraries."""
        return self.value % (2**31 - 1)

    def generator(self) -> np.random.Generator:
        """A stream for draws that don't belong to rows, such as initial weights."""
        return np.random.default_rng(self.value)


@kernel
def mix(key: Any, counter: Any) -> Any:
    """64 random bits: output number `counter` of SplitMix64 seeded with `key`."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def uniform(key: Any, counter: Any) -> float:
    """A number in [0, 1)."""
    return float(np.int64(mix(key, counter) >> np.uint64(11))) * 2.0**-53


def uniforms(key: int, first: int, count: int) -> HostArray:
    out = np.empty(count)
    _fill_uniform(key, first, out)
    return out


@kernel
def _fill_uniform(key: int, first: int, out: HostArray) -> None:
    for index in range(len(out)):
        out[index] = uniform(key, first + index)


@cache
def normal_table() -> HostArray:
    """Evenly spaced Gaussian quantiles. A look-up gives the same bits on every device."""
    from scipy.special import ndtri  # Slow to import.

    size = 2**NORMAL_BITS
    table: HostArray = ndtri((np.arange(size) + 0.5) / size).astype(np.float32)
    return table


@kernel
def fill_normal(key: int, first_row: int, table: HostArray, out: HostArray) -> None:
    for row in range(out.shape[0]):
        row_key = mix(key, first_row + row)
        for first in range(0, out.shape[1], NORMALS_PER_HASH):
            bits = mix(row_key, first // NORMALS_PER_HASH)
            for column in range(first, min(first + NORMALS_PER_HASH, out.shape[1])):
                out[row, column] = table[bits & np.uint64(2**NORMAL_BITS - 1)]
                bits >>= np.uint64(16)

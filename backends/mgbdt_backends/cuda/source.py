"""The kernels' source, and the sizes on which it and the host code must agree."""

from functools import cache
from importlib.resources import files

from mgbdt.runtime.random import NORMAL_BITS, NORMALS_PER_HASH
from mgbdt.specs.families import MAX_DEPTH
from mgbdt_backends.native.edges import EDGE_SLOTS
from mgbdt_backends.native.splitting import ROUNDING

LANES = 32
"""Threads in a warp, banks of shared memory, and columns in a group."""
THREADS = 256
HISTOGRAM_THREADS = 512
TILE_ROWS = 1024
"""The rows that a block encodes or partitions."""
STRIP_ROWS = 8192
"""The rows that a block sums into leaves, or updates."""
WALKED_TREES = 64
"""The trees that a predicting block walks before it adds them up."""

OPTIONS = ("--std=c++17", "--fmad=false")
"""A fused multiply-add would round gains differently from the native engine."""

INTRINSICS = "intrinsics.cuh"
PORTABLE_FILES = (
    "common.cuh",
    "random.cu",
    "binning.cu",
    "growth.cuh",
    "records.cu",
    "histogram.cu",
    "splitting.cu",
    "partition.cu",
    "leaves.cu",
    "prediction.cu",
)

_CONSTANTS = {
    "LANES": LANES,
    "THREADS": THREADS,
    "HISTOGRAM_THREADS": HISTOGRAM_THREADS,
    "TILE_ROWS": TILE_ROWS,
    "STRIP_ROWS": STRIP_ROWS,
    "WALKED_TREES": WALKED_TREES,
    "MOST_LEAVES": 2**MAX_DEPTH,
    "EDGE_SLOTS": EDGE_SLOTS,
    "NORMAL_BITS": NORMAL_BITS,
    "NORMALS_PER_HASH": NORMALS_PER_HASH,
    "ROUNDING": ROUNDING,
}


def read(name: str) -> str:
    text = (files(__package__) / "kernels" / name).read_text("utf-8")
    return f'#line 1 "{name}"\n{text}'


@cache
def source() -> str:
    """One text with no `#include`, because CuPy's disk cache doesn't notice changed headers."""
    constants = [f"constexpr auto {name} = {value!r};\n" for name, value in _CONSTANTS.items()]
    return "".join([*constants, *map(read, (INTRINSICS, *PORTABLE_FILES))])


def blocks(count: int, size: int = THREADS) -> int:
    """How many blocks cover `count` items, at `size` for each."""
    return -(-count // size)

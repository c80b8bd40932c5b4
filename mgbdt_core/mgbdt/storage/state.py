"""Split learned state into JSON and arrays, and join it again."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mgbdt.forest import Forest
from mgbdt.storage.forests import pack_forest, unpack_forest
from mgbdt.types import HostArray

DTYPES = frozenset(
    ["bool", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
MAX_EMPTY_SIDE = 2**20


def pack(value: Any, arrays: list[HostArray]) -> Any:
    """JSON for `value`, in which arrays are numbered by their place in `arrays`."""
    if isinstance(value, Forest):
        return {"$forest": pack(pack_forest(value), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
        arrays.append(np.asarray(value, value.dtype.newbyteorder("<"), order="C"))
        return {"$array": len(arrays) - 1, "dtype": value.dtype.name, "shape": value.shape}
    if isinstance(value, np.generic):
        return pack(value.item(), arrays)
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if isinstance(value, list | tuple):
        return [pack(item, arrays) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: pack(item, arrays) for key, item in value.items()}
        return {"$pairs": pack(list(value.items()), arrays)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A model file holds JSON values, numeric arrays and forests, not {value!r}.")


def unpack(value: Any, read: Callable[[int], bytes]) -> Any:
    """The reverse of `pack`. `read` gives the bytes of an array."""
    if isinstance(value, list):
        return [unpack(item, read) for item in value]
    if not isinstance(value, dict):
        return value
    if "$forest" in value:
        return unpack_forest(unpack(value["$forest"], read))
    if "$float" in value:
        return float(value["$float"])
    if "$pairs" in value:
        return dict(unpack(value["$pairs"], read))
    if "$array" in value:
        return _array(read(value["$array"]), value["dtype"], value["shape"])
    return {key: unpack(item, read) for key, item in value.items()}


def _array(data: bytes, dtype: str, shape: list[int]) -> HostArray:
    if dtype not in DTYPES:
        raise ValueError(f"unknown array type {dtype!r}")
    # An empty array could otherwise have any number of rows, for a reader to loop over.
    if not all(0 <= side <= max(len(data), MAX_EMPTY_SIDE) for side in shape):
        raise ValueError(f"an array of {len(data)} bytes has the shape {shape}")
    stored = np.frombuffer(data, "u1" if dtype == "bool" else np.dtype(dtype).newbyteorder("<"))
    return stored.astype(dtype).reshape(shape)


def checked_array(value: Any, shape: tuple[int, ...], dtype: type = np.float32) -> HostArray:
    """An array from a restored state, which must be finite and have the given shape and type."""
    if not isinstance(value, np.ndarray) or value.shape != shape or value.dtype != dtype:
        raise ValueError(f"expected a {dtype.__name__} array of shape {shape}")
    if not np.isfinite(value).all():
        raise ValueError("an array holds values that aren't finite")
    return value

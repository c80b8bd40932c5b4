"""Every kernel takes one struct. Its layout is read from the source, so the two can't differ."""

import re
from functools import cache
from typing import Any

import numpy as np

from mgbdt.types import Array
from mgbdt_backends.cuda.source import source

_TYPES = {
    "bool": np.bool_,
    "u8": np.uint8,
    "u16": np.uint16,
    "int": np.int32,
    "u32": np.uint32,
    "i64": np.int64,
    "u64": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
_FIELD = re.compile(r"^ +(?:const )?(\w+)(\*?) (\w+);", re.MULTILINE)


class Arguments:
    """A struct of the kernels. Fields start as zero or null, and a launch copies them."""

    def __init__(self, struct: str, **fields: Any) -> None:
        layout, self._pointees = _declaration(struct)
        self.packed = np.zeros(1, layout)
        self._record = self.packed[0]
        self._arrays: dict[str, Array] = {}
        self.set(**fields)

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self._record[name] = self._address(name, value) if name in self._pointees else value

    def _address(self, name: str, array: Array | None) -> int:
        self._arrays[name] = array  # Its memory must outlive the launches.
        if array is None:
            return 0
        if array.dtype != self._pointees[name] or not array.flags.c_contiguous:
            raise ValueError(f"{name} must be a C-ordered {self._pointees[name].__name__} array.")
        return int(array.data.ptr)


@cache
def _declaration(struct: str) -> tuple[np.dtype[Any], dict[str, type]]:
    """A struct's layout, and the type that each of its pointers points to."""
    body = source().partition(f"struct {struct} {{")[2].partition("};")[0]
    fields = _FIELD.findall(body)
    layout = [(name, np.uint64 if star else _TYPES[kind]) for kind, star, name in fields]
    return np.dtype(layout, align=True), {name: _TYPES[kind] for kind, star, name in fields if star}

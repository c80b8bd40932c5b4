"""Match the values of a column of X with those of a related table's column."""

from itertools import count, repeat

import numpy as np

from mgbdt.data.tables.cells import Cells
from mgbdt.types import HostArray


def describe_type(cells: Cells) -> str | None:
    """What a key holds. Only keys of one type can match, and an empty column has none."""
    if cells.kind in ("date", "datetime"):
        return f"times with{'' if cells.time_zone else 'out'} a time zone"
    return {"number": "numbers", "boolean": "numbers", "empty": None}.get(cells.kind, cells.kind)


def are_comparable(own: Cells, other: Cells) -> bool:
    return len({describe_type(own), describe_type(other)} - {None}) < 2


def match_cells(own: Cells, other: Cells) -> tuple[HostArray, HostArray]:
    """Number the distinct values of `own`, and give both columns those numbers.

    A missing value gets -1, as does a value of `other` that `own` lacks.
    """
    ours, theirs = own.values, other.values
    if len(ours) and ours.dtype.kind == theirs.dtype.kind != "O":
        distinct, codes = np.unique(ours, return_inverse=True) if len(ours) > 1 else (ours, [0])
        places = distinct.searchsorted(theirs)
        places[distinct.take(places, mode="clip") != theirs] = -1
    else:  # Python compares large integers with floats exactly, and NumPy doesn't.
        number = dict(zip(dict.fromkeys(values := ours.tolist()), count()))
        codes = list(map(number.__getitem__, values))
        places = np.fromiter(map(number.get, theirs.tolist(), repeat(-1)), np.intp, len(theirs))
    return own.per_row(np.asarray(codes, np.intp), -1), other.per_row(places, -1)

"""Match the values of a column of X with those of a related table's column."""

import re
from itertools import count, repeat

import numpy as np

from mgbdt.data.tables.cells import Cells
from mgbdt.types import HostArray

_PADDING = re.compile(r"^0+(?=\d)|(?<=\d)\.0+$")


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


def find_respelled(own: Cells, other: Cells) -> tuple[str, str] | None:
    """A text of each that differ only in case, spaces or zeros, as "7", "007" and "7.0" do."""
    if not own.kind == other.kind == "text":
        return None
    ours = {_plain(text): text for text in _held(own)}
    pairs = ((ours.get(_plain(text)), text) for text in _held(other))
    return next(((one, two) for one, two in pairs if one is not None), None)


def _held(cells: Cells) -> list[str]:
    """Without the categories of its type that no row has."""
    return list(cells.values[np.unique(cells.indices[cells.indices >= 0])].tolist())


def _plain(text: object) -> str:
    return _PADDING.sub("", str(text).strip().casefold())

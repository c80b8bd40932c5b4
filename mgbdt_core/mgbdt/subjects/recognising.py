"""Tell whether a row's subject was in training, without keeping any training row.

A recogniser is a few grids over the columns on which a subject's rows agree. It keeps only which
cells were occupied, and numbers the cells with so few bits that they can't be read back.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mgbdt.data.copies import most_varied
from mgbdt.data.features import Features
from mgbdt.data.lookups import Axis, Lookup, Lookups, cell_keys
from mgbdt.types import HostArray

_SHIFTS = (0.125, 0.375, 0.625, 0.875)
"""Each grid has its own edges, so a slight change in a number moves only part of the answer."""
_BIN_COUNTS, _LONE_BINS = (2, 4, 8, 16), 2048
_SLOTS_PER_SUBJECT = 256
_SEARCHED_ROWS = 20_000
_SLACK = 0.01
"""The sureness that is given up for a coarser grid."""


def by_name(inputs: HostArray, features: Features, column: int) -> Lookups:
    """A recogniser of the values that the user's `column` has in these rows."""
    own = tuple(at for at, each in enumerate(features) if each.sources == (column,))
    codes = tuple(at for at in own if features[at].kind == "code")
    axis = Axis.of_values(inputs, codes or own)
    return _recogniser([[axis]], inputs, axis.codes(inputs), modulus=0)


def by_likeness(
    inputs: HostArray, subjects: HostArray, columns: Sequence[int], lone: Sequence[int]
) -> tuple[Lookups, float]:
    """A recogniser of near-copies, and how sure it is of a known subject's row on average.

    It has the coarsest grids over some `columns` that serve well. A `lone` column, whose values
    the subjects were found by, gets a fine grid of its own as a last resort.
    """
    if not columns:
        return Lookups(), 0.0
    rows = np.argsort(subjects, kind="stable")[:_SEARCHED_ROWS]
    sample, own = inputs[rows], subjects[rows]
    columns = [columns[at] for at in most_varied(sample[:, columns])]
    options: list[tuple[float, Callable[..., Axis], list[int]]] = []
    for n_bins in _BIN_COUNTS:
        axes = [Axis.of_ranges(sample, at, n_bins) for at in columns]
        axes.sort(key=lambda axis: _cost(axis.codes(sample), own))
        cells = np.zeros(len(sample), np.intp)
        for count, axis in enumerate(axes, 1):
            cells = np.unique(cells * axis.size + axis.codes(sample), return_inverse=True)[1]
            chosen = [each.columns[0] for each in axes[:count]]
            options.append((_sureness(cells, own), partial(Axis.of_ranges, n_bins=n_bins), chosen))
    for at in lone:
        options.append(
            (_sureness(_even_axis(sample, at, 0.5).codes(sample), own), _even_axis, [at])
        )
    enough = max(sureness for sureness, *_ in options) - _SLACK
    sureness, make, chosen = next(each for each in options if each[0] >= enough)
    grids = [[make(inputs, at, shift=shift) for at in chosen] for shift in _SHIFTS]
    modulus = _SLOTS_PER_SUBJECT * len(np.unique(subjects)) + 1
    return _recogniser(grids, inputs, subjects, modulus), sureness


def _even_axis(inputs: HostArray, column: int, shift: float) -> Axis:
    """Many equal ranges that span the column."""
    values = inputs[np.abs(inputs[:, column]) < 1e30, column].astype(np.float64)
    low, span = (values.min(), np.ptp(values)) if len(values) else (0, 0)
    step = span / _LONE_BINS or 1
    edges = low + step * (shift + np.arange(-1, round(span / step) + 1))
    return Axis((column,), np.unique(edges.astype(np.float32)), is_exact=False)


def _recogniser(
    grids: list[list[Axis]], inputs: HostArray, subjects: HostArray, modulus: int
) -> Lookups:
    """Its trees add up to how sure it is, which is below 1 if strangers share cells."""
    found = Lookups(modulus=modulus)
    for grid in grids:
        keys = cell_keys(grid, [axis.codes(inputs) for axis in grid], modulus)
        keys, cells = np.unique(keys, return_inverse=True)
        values = np.zeros((len(keys) + 1, 1), np.float32)
        values[:-1] = (1 - _mistaken(cells, subjects)) / len(grids)
        tree = Lookup(tuple(range(len(found.axes), len(found.axes) + len(grid))), keys, values)
        found = replace(found, axes=(*found.axes, *grid), trees=(*found.trees, tree))
    return found


def _cost(codes: HostArray, subjects: HostArray) -> float:
    """How often an axis parts one subject's rows, for how well it parts different subjects."""
    is_pair = subjects[1:] == subjects[:-1]
    parted = np.sum(is_pair & (codes[1:] != codes[:-1])) / (is_pair.sum() + 1e-9)
    by_chance = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
    return float((parted + 0.001) / (by_chance + 1e-9))


def _pair_counts(cells: HostArray, subjects: HostArray) -> HostArray:
    """For each row, the rows of its subject in its cell."""
    pairs = np.unique(cells * (subjects.max() + 1) + subjects, return_inverse=True)[1]
    return np.asarray(np.bincount(pairs)[pairs])


def _sureness(cells: HostArray, subjects: HostArray) -> float:
    """The share of recurring subjects' rows whose cell holds another row of theirs, times the
    chance that no such grid mistakes a stranger for one."""
    recurs = np.bincount(subjects)[subjects] > 1
    found = np.sum(_pair_counts(cells, subjects) > 1) / (recurs.sum() + 1e-9)
    return float(found * (1 - _mistaken(cells, subjects)) ** len(_SHIFTS))


def _mistaken(cells: HostArray, subjects: HostArray) -> float:
    """The share of the rows whose cell holds another subject's row."""
    return float(np.mean(np.bincount(cells)[cells] > _pair_counts(cells, subjects)))

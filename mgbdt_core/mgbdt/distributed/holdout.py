"""Choose the rows that early stopping validates on, whatever the partitioning.

A sample of the rows is dealt out as on one machine, by their hashes. A table no larger than that
sample therefore gets the same split as it would there.
"""

from typing import NamedTuple

import numpy as np

from mgbdt.data.folds import fullest, make_folds
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.partitions import Partition, fingerprints, hash_columns
from mgbdt.runtime import Key
from mgbdt.specs.presets import Task
from mgbdt.types import HostArray

SAMPLE_ROWS = 100_000
MAX_COPIES = 20
_BY_CHANCE = 3
"""The sample may hold this many more of a row's copies than its share of them."""


class _SplitKeys(NamedTuple):
    """What a split depends on: 64 bits of each, for each row."""

    numbers: HostArray
    hashes: HostArray
    targets: HostArray
    units: HostArray
    """Rows that share one stay together: their group, or else their hash."""

    def take(self, rows: HostArray) -> "_SplitKeys":
        return _SplitKeys(*(column[rows] for column in self))


def hold_out(
    comm: Communicator,
    parts: list[Partition],
    targets: list[HostArray],
    task: Task,
    n_folds: int,
    key: Key,
) -> list[HostArray]:
    """A mask for each part, given its encoded targets. It holds one in `n_folds` counted rows."""
    counted = np.concatenate([part.counted for part in parts])
    marks = _join([_mark(*pair, task) for pair in zip(parts, targets, strict=True)]).take(counted)
    share = SAMPLE_ROWS / int(comm.reduce(len(marks.numbers)))
    is_sampled = _draws(marks.numbers, key.child("sample")) < share
    sample = _join(comm.gather(marks.take(is_sampled)))
    sample = sample.take(np.argsort(sample.numbers))

    has_groups, is_class = parts[0].examples.groups is not None, task == "classes"
    inputs, y = sample.hashes[:, None].view(np.uint32), np.unique_inverse(sample.targets)[1]
    groups, dealt = sample.units if has_groups else None, np.zeros(len(y), np.bool_)
    dealt[fullest(make_folds(n_folds, inputs, y, is_class, groups, ~dealt, key))[0][1]] = True

    held = _follow(marks, sample, dealt, np.inf if has_groups else share, n_folds, key)
    if is_class and not has_groups:  # A class too rare for the sample always trains.
        held &= np.isin(marks.targets, sample.targets[~dealt])
    held[is_sampled] = dealt[sample.numbers.searchsorted(marks.numbers[is_sampled])]
    mask = np.zeros(len(counted), np.bool_)
    mask[counted] = held
    return np.split(mask, np.cumsum([len(each) for each in targets])[:-1])


def _follow(
    marks: _SplitKeys, sample: _SplitKeys, dealt: HostArray, share: float, n_folds: int, key: Key
) -> HostArray:
    """Rows go where the sample sent their unit, or else where a draw for that unit sends them.

    Equal rows that the sample shows to recur by nature each get a draw of their own.
    """
    units, numbers, counts = np.unique(sample.units, return_inverse=True, return_counts=True)
    n_held = np.bincount(numbers, dealt)
    recurs = ((n_held > 0) & (n_held < counts)) | (counts > _BY_CHANCE + MAX_COPIES * share)
    places = units.searchsorted(marks.units).clip(max=len(units) - 1)
    is_known = units[places] == marks.units
    is_apart = is_known & recurs[places]
    drawn = _draws(np.where(is_apart, marks.numbers, marks.units), key) < 1 / n_folds
    return np.where(is_known & ~is_apart, n_held[places] > 0, drawn)


def _mark(part: Partition, targets: HostArray, task: Task) -> _SplitKeys:
    if task == "classes":
        marked = targets.argmax(axis=1).astype(np.uint64)
    elif task == "numbers":
        marked = hash_columns(fingerprints(part.examples.target))
    else:
        marked = np.zeros_like(part.hashes)
    groups = part.examples.groups
    return _SplitKeys(part.numbers, part.hashes, marked, part.hashes if groups is None else groups)


def _join(pieces: list[_SplitKeys]) -> _SplitKeys:
    return _SplitKeys(*map(np.concatenate, zip(*pieces, strict=True)))


def _draws(values: HostArray, key: Key) -> HostArray:
    """A number from 0 to 1 for each value."""
    return hash_columns(np.full_like(values, key.value), values) / 2.0**64

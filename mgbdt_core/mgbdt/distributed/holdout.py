"""Make a sharded fit's decisions about rows from a sample of them, whatever the partitioning.

The sample is treated as one machine would treat it. A table no larger than the sample therefore
holds out the same rows as it would there.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.folds import fullest
from mgbdt.data.subjects import names_subject
from mgbdt.data.tables import Schema
from mgbdt.data.targets import TargetReader
from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.partitions import Partition, hash_columns
from mgbdt.runtime import Key
from mgbdt.subjects.arranging import Arrangement
from mgbdt.types import HostArray

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 2**22


@dataclass(frozen=True)
class RowSample:
    """Some of a table's counted rows, in its order. Every shard has the same."""

    examples: Examples
    numbers: HostArray
    units: HostArray
    """The same for the rows of one group, or else for copies."""
    is_whole: bool

    @classmethod
    def gather(
        cls,
        comm: Communicator,
        parts: list[Partition],
        key: Key,
        most_rows: int = SAMPLE_ROWS,
        most_cells: int = SAMPLE_CELLS,
        by_unit: bool = False,
    ) -> Self:
        """About as many rows as the limits allow. They are drawn singly, or in whole units."""
        n_rows = int(comm.reduce(sum(part.examples.n_counted for part in parts)))
        own = []
        for part in parts:
            share = min(most_rows, most_cells / part.examples.matrix.shape[1]) / max(n_rows, 1)
            drawn = _units(part) if by_unit else part.numbers
            rows = part.counted & (_draws(drawn, key.child("sample")) < share)
            columns = vars(part.examples.take(rows)).values()
            own.append([part.numbers[rows], _units(part)[rows], *columns])
        pieces = zip(*(piece for each in comm.gather(own) for piece in each), strict=True)
        joined: list[Any] = [
            None if any(piece is None for piece in each) else np.concatenate(each)
            for each in pieces
        ]
        numbers, units, examples = joined[0], joined[1], Examples(*joined[2:])
        order = np.argsort(numbers)
        return cls(examples.take(order), numbers[order], units[order], len(numbers) == n_rows)


def by_subject(part: Partition, schema: Schema, column: int | None) -> Partition:
    """The partition with its subjects as its groups."""
    if column is None:
        return part
    codes = part.examples.matrix[:, column]
    is_named = names_subject(codes, schema.columns[column])
    groups = np.where(is_named, np.nan_to_num(codes).astype(part.hashes.dtype), part.hashes)
    return replace(part, examples=replace(part.examples, groups=groups))


def hold_out(
    sample: RowSample,
    arranged: Arrangement,
    parts: list[Partition],
    task: TargetReader,
    n_folds: int,
    key: Key,
) -> list[HostArray]:
    """For each partition, the share of each row's weight that validates: 1 / `n_folds` in all.

    A share is 0 or 1, unless the rows' weights count them and so can be divided.
    """
    examples, firsts = arranged.for_one_model(), arranged.places
    if not sample.is_whole and arranged.subjects is None and len(firsts) == len(examples.matrix):
        # A sample has too few of each row's copies to weigh them, so they all stay together.
        examples = replace(examples, found_groups=None)
    pieces = np.zeros(len(examples.matrix))
    pieces[fullest(examples.folds(n_folds, task, key))[0][1]] = 1
    dealt = np.add.reduceat(pieces, firsts) / np.diff(firsts, append=len(pieces))

    def shares(part: Partition) -> HostArray:
        rows = part.examples
        if len(pieces) > 1.5 * len(dealt) and rows.counts is not None:  # Weights are counts.
            held = np.floor(rows.counts / n_folds + _draws(part.numbers, key)) / rows.counts.clip(1)
        else:
            held = _follow(part, sample, dealt, n_folds, key).astype(np.float64)
        if task.supports("categorical") and rows.groups is None:
            # A class that is too rare to be in the sample is never held out.
            held *= np.isin(rows.target, np.unique(sample.examples.target[dealt < 1]))
        places = sample.numbers.searchsorted(part.numbers).clip(max=len(dealt) - 1)
        return np.asarray(np.where(sample.numbers[places] == part.numbers, dealt[places], held))

    return list(map(shares, parts))


def _follow(
    part: Partition, sample: RowSample, dealt: HostArray, n_folds: int, key: Key
) -> HostArray:
    """Rows go where the sample sent their unit, or else where a draw for that unit sends them.

    The rows of a unit that the sample divided each get a draw of their own.
    """
    units, numbers, counts = np.unique(sample.units, return_inverse=True, return_counts=True)
    own, n_held = _units(part), np.bincount(numbers, dealt)
    places = units.searchsorted(own).clip(max=len(units) - 1)
    is_known = units[places] == own
    is_apart = is_known & ((n_held > 0) & (n_held < counts))[places]
    drawn = _draws(np.where(is_apart, part.numbers, own), key) < 1 / n_folds
    return np.where(is_known & ~is_apart, n_held[places] > 0, drawn)


def _units(part: Partition) -> HostArray:
    return part.hashes if part.examples.groups is None else part.examples.groups


def _draws(values: HostArray, key: Key) -> HostArray:
    """A number from 0 to 1 for each value."""
    return hash_columns(np.full_like(values, key.value), values) / 2.0**64

"""Bring a table's partitions into the workers' memory, each with its rows' targets and weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np
from distributed import Future

from mgbdt.data.examples import Examples, check_weights, read_examples
from mgbdt.data.hashing import hash_rows
from mgbdt.data.tables import Schema, count_rows
from mgbdt.data.targets import TargetReader, refuse_masked
from mgbdt.distributed.cluster import Cluster
from mgbdt.distributed.lazy import is_dask, row_blocks
from mgbdt.errors import DataError
from mgbdt.types import HostArray


@dataclass(frozen=True)
class Partition:
    """One partition, as read."""

    first: int
    """The number of its first row in the whole table."""
    examples: Examples
    """Its weights are not scaled, and its groups are fingerprints."""
    hashes: HostArray
    """Of each row of the matrix."""

    @property
    def numbers(self) -> HostArray:
        return np.arange(self.first, self.first + len(self.hashes), dtype=np.uint64)

    @property
    def counted(self) -> HostArray:
        weights = self.examples.weights
        return np.ones(len(self.hashes), np.bool_) if weights is None else weights > 0

    def digest(self, task: TargetReader) -> int:
        """Digests add up, modulo 2⁶⁴, to one that doesn't depend on the partitioning."""
        rows, columns = self.examples, [self.numbers, self.hashes]
        if not task.supports("unsupervised"):
            columns.append(fingerprints(rows.target))
        columns += [] if rows.weights is None else [fingerprints(rows.weights)]
        columns += [] if rows.groups is None else [rows.groups]
        return int(hash_columns(*columns).sum())


@dataclass(frozen=True)
class Partitions:
    """A future for each of a table's partitions that has rows, and their numbers of rows."""

    cluster: Cluster
    futures: list[Future]
    counts: list[int]

    @property
    def n_rows(self) -> int:
        return sum(self.counts)

    @property
    def firsts(self) -> list[int]:
        return [0, *accumulate(self.counts)][:-1]

    def map(self, function: Callable[..., Any], *others: list[Any]) -> "Partitions":
        return replace(self, futures=self.cluster.map(function, self.futures, *others))

    def fold(self, join: Callable[[Any, Any], Any]) -> Any:
        return self.cluster.fold(join, self.futures)


def load(cluster: Cluster, X: Any, **columns: Any) -> tuple[Partitions, list[dict[str, Any]]]:
    """X's partitions, and for each, the pieces of every other collection that hold its rows.

    Rows match by position, as in scikit-learn, however each collection is partitioned.
    """
    given = {"X": X} | {name: each for name, each in columns.items() if each is not None}
    blocks = {name: _blocks(each) for name, each in given.items()}
    # In one graph, so that the steps which they share run once and can't come out differently.
    computing = iter(cluster.client.compute([block for each in blocks.values() for block in each]))
    tables = {}
    for name, each in blocks.items():
        futures = [next(computing) for _ in each]
        counts = cluster.gather(cluster.map(count_rows, futures))
        filled = [at for at, count in enumerate(counts) if count]
        tables[name] = Partitions(
            cluster, [futures[at] for at in filled], [counts[at] for at in filled]
        )
    table = tables.pop("X")
    if table.n_rows == 0:
        raise DataError("Found a table with 0 sample(s) while a minimum of 1 is required.")
    for name, other in tables.items():
        if other.n_rows != table.n_rows:
            raise DataError(
                f"Found inconsistent numbers of samples: X has {table.n_rows} and {name} has "
                f"{other.n_rows}."
            )
    cuts = {name: _cut_like(table, other) for name, other in tables.items()}
    return table, [{name: cuts[name][at] for name in cuts} for at in range(len(table.counts))]


def read(
    table: Partitions, pieces: list[dict[str, Any]], schema: Schema, task: TargetReader
) -> Partitions:
    """A `Partition` for each partition."""
    return table.map(partial(_read_part, schema, task), table.firsts, pieces)


def fingerprints(values: HostArray) -> HostArray:
    """64 bits for each cell, the same for equal values in any partition."""
    if values.dtype.kind in "biuf":
        return (values.astype(np.float64) + 0.0).view(np.uint64)  # Adding 0 makes -0 into 0.
    texts = values.astype(str).tolist()
    found = {text: blake2b(text.encode(), digest_size=8).digest() for text in set(texts)}
    return np.frombuffer(b"".join(map(found.__getitem__, texts)), "<u8")


def hash_columns(*columns: HostArray) -> HostArray:
    """One hash for each row of some 64-bit columns."""
    return hash_rows(np.ascontiguousarray(np.column_stack(columns)).view(np.uint32))


@contextmanager
def naming_partition(first: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.add_note(f"Positions count from row {first:,}, where this partition starts.")
        raise


def _blocks(collection: Any) -> list[Any]:
    if is_dask(collection):
        # Optimised apart, X and y would each repeat a shuffle, and might get different orders.
        return row_blocks(collection, optimise=False)
    return [dask.delayed(collection, traverse=False)]


def _cut_like(table: Partitions, other: Partitions) -> list[list[Any]]:
    """For each of `table`'s partitions: a future of `other`, a start and a stop, and so on."""
    starts, cuts = np.array(other.firsts), []
    for first, stop in pairwise([*table.firsts, table.n_rows]):
        overlapping = range(starts.searchsorted(first, "right") - 1, starts.searchsorted(stop))
        cuts.append(
            [
                [other.futures[at], max(first - int(starts[at]), 0), stop - int(starts[at])]
                for at in overlapping
            ]
        )
    return cuts


def _read_part(
    schema: Schema, task: TargetReader, block: Any, first: int, pieces: dict[str, list[Any]]
) -> Partition:
    for name, cuts in pieces.items():
        for piece, *_ in cuts:
            refuse_masked(piece, name)
    found = {
        name: np.concatenate([np.asarray(piece)[start:stop] for piece, start, stop in cuts])
        for name, cuts in pieces.items()
    }
    with naming_partition(first):
        examples = read_examples(schema, task, block, found.get("y"))
    n_rows, weights, groups = len(examples.matrix), found.get("sample_weight"), found.get("groups")
    if weights is not None:
        weights = check_weights(weights, n_rows)
        examples = replace(examples, weights=weights, counts=None if any(weights % 1) else weights)
    if groups is not None:
        if groups.ndim != 1:
            raise DataError(f"groups must be one column, but it has {groups.ndim} dimensions.")
        examples = replace(examples, groups=fingerprints(groups))
    return Partition(first, examples, hash_rows(examples.matrix.view(np.uint32)))

"""Lookup trees: a value for each combination of a few columns' values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgbdt.forest.forest import offsets
from mgbdt.graph import Graph, Value
from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import read_only, subroutine
from mgbdt.runtime.stand_ins import with_stand_in
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

_EXACT = 2**53
"""Keys stay below this, so that float64 holds them in ONNX."""


@dataclass(frozen=True, eq=False)
class Axis:
    """Numbers the values of one variable. A missing value gets the last number."""

    columns: tuple[int, ...]
    """One column, or a category's indicators, whose value is then the place of the 1, from 1."""
    points: HostArray
    """Rising float32 values."""
    is_exact: bool = True
    """Each point has a number, and other values have 0. Otherwise points are the edges of bins."""

    @classmethod
    def of_values(cls, table: HostArray, columns: tuple[int, ...]) -> "Axis":
        """An exact axis for the values that these rows have."""
        values = np.unique(_values(table, columns))
        return cls(columns, values[np.isfinite(values)])

    @classmethod
    def of_ranges(cls, table: HostArray, column: int, n_bins: int, shift: float = 0.5) -> "Axis":
        """About `n_bins` ranges, each with as many of the column's distinct values.

        The edges lie midway between two values. `shift` moves them by that share of a range.
        """
        values = np.unique(table[np.isfinite(table[:, column]), column])
        edges = values[:-1] / 2 + values[1:] / 2
        if len(edges) > n_bins:
            edges = edges[((np.arange(n_bins) + shift) * len(edges) / n_bins).astype(np.intp)]
        return cls((column,), np.unique(edges.astype(np.float32)), is_exact=False)

    @property
    def size(self) -> int:
        return len(self.points) + 2

    def codes(self, table: HostArray) -> HostArray:
        values = _values(table, self.columns)
        code = _place_among(self.points, values, self.is_exact)
        return np.where(np.isnan(values), self.size - 1, code).astype(np.int32)

    def export(self, graph: Graph, table: Value) -> Value:
        value = table.take(list(self.columns))
        if len(self.columns) > 1:
            places = np.arange(1, len(self.columns) + 1, dtype=np.float32)
            value = graph.op("ReduceSum", value * places, [1])
        if self.is_exact:
            code = graph.translate(value, self.points, 1 + np.arange(len(self.points)), 0)
        else:
            code = graph.search([self.points], value)
        return graph.op("Where", graph.op("IsNaN", value), self.size - 1, code)

    def state(self) -> State:
        return {"columns": list(self.columns), "points": self.points, "is_exact": self.is_exact}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> "Axis":
        columns = checked_places(state["columns"], n_inputs)
        points = checked_array(state["points"], (len(state["points"]),))
        return cls(columns, points, bool(state["is_exact"]))


@dataclass(frozen=True, eq=False)
class Lookup:
    """A tree that splits on every value of some axes. Its leaves are cells."""

    axes: tuple[int, ...]
    """Places among the axes of its `Lookups`."""
    keys: HostArray
    """The rising `cell_keys` of the cells that have a value."""
    values: HostArray
    """A float32 row for each key, and a last one for every other cell."""


def is_serial(values: HostArray) -> bool:
    """Whether a column's distinct, sorted values look like counts or serial numbers.

    They must be whole steps apart, and fill a quarter of their range once a few at either end are
    set aside. Amounts in cents are too sparse for that.
    """
    steps = np.diff(values.astype(np.float64))
    inner = steps[len(steps) // 20 : len(steps) - len(steps) // 20]
    return bool(not (steps % 1).any() and inner.sum() <= 4 * len(inner))


def cell_keys(axes: Sequence[Axis], codes: Sequence[HostArray], modulus: int = 0) -> HostArray:
    """One int64 for each row's combination of codes, below `modulus` if there is one."""
    keys = np.zeros(len(codes[0]), np.int64)
    for factor, own in zip(_factors(axes), codes, strict=True):
        keys += factor * own.astype(np.int64)
    return keys % modulus if modulus else keys


@dataclass(frozen=True, eq=False)
class Lookups:
    """Lookup trees that share axes. Their values stand side by side."""

    axes: tuple[Axis, ...] = ()
    trees: tuple[Lookup, ...] = ()
    modulus: int = 0
    """If set, keys are remainders of it, so that a key doesn't give its cell's values back."""

    @cached_property
    def width(self) -> int:
        return sum(tree.values.shape[1] for tree in self.trees)

    def apply(self, table: HostArray) -> HostArray:
        if not self.trees:
            return np.empty((len(table), 0), np.float32)
        return _apply(read_only(table), self)

    def export(self, graph: Graph, table: Value) -> list[Value]:
        """`apply`, a tree at a time."""
        codes, found = [axis.export(graph, table) for axis in self.axes], []
        for tree in self.trees:
            factors = _factors([self.axes[at] for at in tree.axes])
            first, *rest = (codes[at] * by for at, by in zip(tree.axes, factors, strict=True))
            key, count = sum(rest, first), len(tree.keys)
            if self.modulus:
                key = graph.op("Mod", key, self.modulus)
            place = graph.translate(key, tree.keys, np.arange(count), count)
            found.append(graph.look_up(tree.values, place.take(0)))
        return found

    def state(self) -> State:
        trees = [vars(tree) | {"axes": list(tree.axes)} for tree in self.trees]
        state = {"axes": [axis.state() for axis in self.axes], "trees": trees}
        return state | {"modulus": self.modulus} if self.modulus else state

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> "Lookups":
        axes, trees = tuple(Axis.from_state(each, n_inputs) for each in state["axes"]), []
        for tree in state["trees"]:
            keys = checked_array(tree["keys"], (len(tree["keys"]),), np.int64)
            values = checked_array(tree["values"], (len(keys) + 1, tree["values"].shape[1]))
            trees.append(Lookup(checked_places(tree["axes"], len(axes)), keys, values))
        if not 0 <= (modulus := int(state.get("modulus", 0))) < _EXACT:
            raise ValueError("a lookup's modulus is out of range")
        return cls(axes, tuple(trees), modulus)

    @cached_property
    def _packed(self) -> tuple[HostArray, ...]:
        """Flat arrays, so that one row takes one call."""
        axes, trees = self.axes, self.trees
        ragged = [
            [np.array(axis.columns) for axis in axes],
            [axis.points for axis in axes],
            [np.array(tree.axes) for tree in trees],
            [tree.keys for tree in trees],
            [tree.values.ravel() for tree in trees],
        ]
        return (
            *(each for x in ragged for each in (np.concatenate(x), offsets(list(map(len, x))))),
            np.array([axis.is_exact for axis in axes]),
            np.concatenate([_factors([axes[at] for at in tree.axes]) for tree in trees]),
            offsets([tree.values.shape[1] for tree in trees]),
        )


def checked_places(places: Sequence[int], count: int) -> tuple[int, ...]:
    """Positions from a restored state, which kernels use without further checks."""
    if not places or not all(type(at) is int and 0 <= at < count for at in places):
        raise ValueError("a cross reads a column that doesn't exist")
    return tuple(places)


def _factors(axes: Sequence[Axis]) -> list[int]:
    """Place values. If there are too many cells to number, they wrap around and act as a hash."""
    modulus, factors = _EXACT // sum(axis.size for axis in axes) - 1 | 1, [1]
    for axis in axes[:-1]:
        factors.append(factors[-1] * axis.size % modulus)
    return factors


def _values(table: HostArray, columns: Sequence[int]) -> HostArray:
    values = np.zeros(len(table), np.float32)
    with np.errstate(all="ignore"):
        for place, column in enumerate(columns, 1):
            values += place * table[:, column].astype(np.float32)
    return values


def _apply_plainly(table: HostArray, lookups: Lookups) -> HostArray:
    codes, found = [axis.codes(table) for axis in lookups.axes], []
    for tree in lookups.trees:
        axes = [lookups.axes[at] for at in tree.axes]
        keys = cell_keys(axes, [codes[at] for at in tree.axes], lookups.modulus)
        found.append(tree.values[_place_among(tree.keys, keys, is_exact=True) - 1])
    return np.hstack(found)


def _place_among(rising: HostArray, values: HostArray, is_exact: bool) -> HostArray:
    """How many are at most each value. If `is_exact`, it is 0 for a value that isn't there."""
    count = np.searchsorted(rising, values, "right")
    return count * (np.searchsorted(rising, values) < count) if is_exact else count


@with_stand_in(_apply_plainly)
def _apply(table: HostArray, lookups: Lookups) -> HostArray:
    out = np.empty((len(table), lookups.width), np.float32)
    codes = np.empty((len(lookups.axes), len(table)), np.int64)
    _look_up(table, codes, out, lookups.modulus, *lookups._packed)
    return out


@subroutine
def _count_up_to(rising: Any, count: int, value: Any) -> int:
    """How many of `count` numbers at a pointer are at most `value`."""
    low = np.int64(0)
    while count > 1:
        half = count >> 1
        low += half * (rising[low + half - 1] <= value)
        count -= half
    return low + (count > 0 and rising[low] <= value)  # type: ignore[return-value]


@kernel
def _look_up(
    table: HostArray,
    codes: HostArray,
    out: HostArray,
    modulus: int,
    columns: HostArray,
    column_at: HostArray,
    points: HostArray,
    point_at: HostArray,
    axes: HostArray,
    axis_at: HostArray,
    keys: HostArray,
    key_at: HostArray,
    values: HostArray,
    value_at: HostArray,
    is_exact: HostArray,
    factors: HostArray,
    output_at: HostArray,
) -> None:
    for axis in range(len(codes)):
        own, count = raw.pointer(points, point_at[axis]), point_at[axis + 1] - point_at[axis]
        first, n_columns = column_at[axis], column_at[axis + 1] - column_at[axis]
        for row in range(len(table)):
            value = np.float32(0)
            for place in range(n_columns):
                value += np.float32(place + 1) * table[row, columns[first + place]]
            code = _count_up_to(own, count, value)
            if is_exact[axis] and code > 0 and own[code - 1] != value:
                code = 0
            codes[axis, row] = code if value == value else count + 1
    for tree in range(len(output_at) - 1):
        known, count = raw.pointer(keys, key_at[tree]), key_at[tree + 1] - key_at[tree]
        width, start, stop = output_at[tree + 1] - output_at[tree], axis_at[tree], axis_at[tree + 1]
        for row in range(len(table)):
            wanted = 0
            for term in range(start, stop):
                wanted += factors[term] * codes[axes[term], row]
            wanted = wanted % modulus if modulus else wanted
            leaf = _count_up_to(known, count, wanted) - 1
            leaf = leaf if leaf >= 0 and known[leaf] == wanted else count
            for at in range(width):
                out[row, output_at[tree] + at] = values[value_at[tree] + leaf * width + at]

"""Everything about one call to `boost` that is settled before its first tree.

Every grower, on any device or shard, works from the same plan, and so grows the same trees.
"""

import math
from typing import NamedTuple

import numpy as np

from mgbdt.runtime import Key, Rows
from mgbdt.runtime.jit import subroutine
from mgbdt.runtime.random import uniforms
from mgbdt.specs import Growth
from mgbdt.types import Array, HostArray

SUM_BITS = 62
"""No sum of fixed-point numbers exceeds this many bits."""
MIN_COUNT_BITS = 12
"""It leaves the sum above a count few enough bits to be exact as a float64."""
LEAST_BITS, FULL_BITS, USUAL_RANGE = 10, 22, 8
"""A packed residual is *sharp* if it keeps LEAST_BITS. A long run of rounds can uncover a much
finer signal, so there it must keep about all that a float32 has, or be near the largest."""


class TreePlan(NamedTuple):
    n_trees: int
    """In each round."""
    tree_width: int
    n_channels: int
    """Sums in each histogram bin: the weight, then a sketch of the residuals."""
    count_bits: int
    """If not 0, weights are all 1, and a record packs a sum above a count of this many bits."""
    max_depth: int
    learning_rate: float
    l2: float
    min_weight: float
    """In fixed-point units, and at least 1."""
    split_noise: float
    row_fraction: float
    weight_scale: float
    """A weight w counts as rint(w * weight_scale)."""
    residual_bits: int
    """See `residual_scale`."""
    row_keys: HostArray
    """A round sees the rows whose number i has uniform(row_keys[round], i) < row_fraction."""
    noise_keys: HostArray
    """For each round and tree."""
    allowed: HostArray
    """The columns open to each round and tree; shape (1, 1, columns) if that is all of them."""
    channels: HostArray
    """For each round and output, the channel (from 1) that it adds to."""
    signs: HostArray
    """For each round and output, whether it adds (1) or subtracts (-1)."""
    monotone: HostArray | None
    """For each column, whether trees must rise with it (1), fall (-1) or are free (0)."""

    @property
    def record_size(self) -> int:
        """The int64s in a record on the CPU."""
        return 1 if self.count_bits else self.n_channels

    def of_tree(self, residuals: HostArray, tree: int) -> HostArray:
        """A copy of the residuals of one tree's outputs."""
        return residuals[:, tree * self.tree_width : (tree + 1) * self.tree_width].copy()


def make_plan(
    growth: Growth,
    n_columns: int,
    residuals: Array,
    weights: Array | None,
    rows: Rows,
    sketch: int,
    key: Key,
    monotone: HostArray | None = None,
) -> TreePlan:
    n_outputs, row_bits = residuals.shape[1], rows.total_count.bit_length()
    width = growth.tree_width(n_outputs)
    if monotone is not None and (width > 1 or len(monotone) != n_columns):
        raise ValueError("Monotone trees have one output each, and need a sign for each column.")
    n_trees = -(-n_outputs // width)
    sketch = min(sketch, 2 ** width.bit_length() - 1)
    heaviest = 1.0 if weights is None else float(rows.maximum(weights))
    count_bits = max(row_bits, MIN_COUNT_BITS)
    weight_bits, residual_bits = 0, SUM_BITS - row_bits - count_bits
    if width > 1 or heaviest != 1 or not _can_pack(growth, residuals, weights, rows, residual_bits):
        count_bits, weight_bits = 0, SUM_BITS - row_bits - math.frexp(heaviest)[1]
        residual_bits = weight_bits - (width - 1).bit_length()
    channels, signs = _sketch(growth.rounds, n_outputs, width, sketch, key.child("sketch"))
    return TreePlan(
        n_trees=n_trees,
        tree_width=width,
        n_channels=1 + sketch,
        count_bits=count_bits,
        max_depth=growth.max_depth,
        learning_rate=growth.learning_rate,
        l2=growth.l2,
        min_weight=max(math.ldexp(growth.min_leaf_weight, weight_bits), 1.0),
        split_noise=growth.split_noise,
        row_fraction=growth.row_fraction,
        weight_scale=math.ldexp(1.0, weight_bits),
        residual_bits=residual_bits,
        row_keys=_keys(key.child("rows"), growth.rounds),
        noise_keys=_keys(key.child("noise"), growth.rounds, n_trees),
        allowed=_allowed(growth, n_trees, n_columns, key.child("columns")),
        channels=channels,
        signs=signs,
        monotone=None if monotone is None else np.array(monotone, np.float64),
    )


@subroutine
def residual_scale(residual_bits: int, largest: float) -> float:
    """A weighted residual counts as rint(w * r * scale), in float64.

    `largest` is the greatest |r| among the tree's outputs. Unless they are packed, a million
    rows leave 41 bits for each number, so a huge outlier doesn't round the others away.
    """
    return math.ldexp(1.0, residual_bits - math.frexp(largest)[1])


def _can_pack(
    growth: Growth, residuals: Array, weights: Array | None, rows: Rows, bits: int
) -> bool:
    """Whether the weights are all 1, and `bits` are enough for each output's residuals.

    Nine in ten of those that aren't 0 must be sharp. A long run also needs a tenth on each side of
    0, or they may be only the offset that centring took from a few huge rows.
    """
    if bits < USUAL_RANGE + LEAST_BITS:
        return False
    if weights is not None and float(rows.maximum(-weights)) != -1:
        return False
    # As integers, which order alike: a GPU's arithmetic would flush the tiniest floats to 0.
    signed = residuals.view(np.int32)
    sizes = signed & 0x7FFFFFFF
    largest = rows.maximum(sizes.view(np.float32), axis=0).view(np.int32)
    is_long = abs(1 - growth.learning_rate) ** growth.rounds < 1 / 4
    halvings = max(USUAL_RANGE, bits - (FULL_BITS if is_long else LEAST_BITS))
    is_sharp = sizes > rows.xp.maximum(largest - (halvings << 23), 0)
    counts = [each.sum(axis=0) for each in (sizes > 0, is_sharp, is_sharp & (signed < 0))]
    n_all, n_sharp, n_below = rows.combine(rows.xp.stack(counts))
    n_fewer = rows.xp.minimum(n_below, n_sharp - n_below)
    return bool(((10 * n_sharp >= 9 * n_all) & (10 * n_fewer >= is_long * n_all)).all())


def _draws(key: Key, *shape: int) -> HostArray:
    return uniforms(key.value, 0, math.prod(shape)).reshape(shape)


def _keys(key: Key, *shape: int) -> HostArray:
    return (_draws(key, *shape) * 2**53).astype(np.int64)


def _allowed(growth: Growth, n_trees: int, n_columns: int, key: Key) -> HostArray:
    count = math.ceil(growth.column_fraction * n_columns)
    if count == n_columns:
        return np.ones((1, 1, n_columns), np.bool_)
    return _draws(key, growth.rounds, n_trees, n_columns).argsort().argsort() < count


def _sketch(
    rounds: int, n_outputs: int, width: int, sketch: int, key: Key
) -> tuple[HostArray, HostArray]:
    """A count sketch: a tree's outputs are dealt out among the channels, with random signs.

    A tree with no more outputs than channels keeps each one apart, and so is exact.
    """
    outputs = np.arange(n_outputs)
    if width <= sketch:
        ones = np.ones((rounds, n_outputs), np.int64)
        return ones + outputs % width, ones
    shuffle, coin = _draws(key, 2, rounds, n_outputs)
    ranks = np.argsort(outputs // width + shuffle, kind="stable") % width
    return 1 + ranks % sketch, np.where(coin < 0.5, -1, 1)

"""The inner loops of the search for crosses."""

import numpy as np

from mgbdt.runtime import kernel, raw
from mgbdt.types import HostArray

_EDGE_ROWS = 256


def combine(left: HostArray, right: HostArray) -> HostArray:
    """Number the distinct pairs of two rows of cell numbers, from 0."""
    bits, cells = max((2 * len(left) - 1).bit_length(), 1), np.empty(len(left), np.int32)
    _combine(left, right, bits, np.full(1 << bits, -1), np.empty(1 << bits, np.int32), cells)
    return cells


@kernel
def _combine(
    left: HostArray,
    right: HostArray,
    bits: int,
    held: HostArray,
    numbers: HostArray,
    cells: HostArray,
) -> None:
    count = 0
    for row in range(len(left)):
        pair = np.int64(left[row]) << 32 | np.int64(right[row])
        slot = np.int64(np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while held[slot] != pair and held[slot] >= 0:
            slot = (slot + 1) & (len(held) - 1)
        if held[slot] < 0:
            held[slot], numbers[slot] = pair, count
            count += 1
        cells[row] = numbers[slot]


def evidence(cells: HostArray, residuals: HostArray, groups: HostArray) -> float:
    """How far the residuals that share a cell agree, in standard errors.

    It sums the products of all pairs from different groups, so a row alone in its cell counts for
    nothing. A group's rows are adjacent, and `residuals` has a row for each output.
    """
    return _evidence(cells, residuals, groups, np.zeros((len(residuals), cells.max() + 1, 8)))


@kernel
def _evidence(cells: HostArray, residuals: HostArray, groups: HostArray, sums: HostArray) -> float:
    """A cell's `sums` are its latest group, that group's sum, the earlier groups' sum and their
    squares, the sum of products, their squares, and the count."""
    n_cells, total, variance = sums.shape[1], 0.0, 0.0
    for output in range(len(residuals)):
        for row in range(len(cells)):
            own = raw.pointer(sums, (output * n_cells + cells[row]) * 8)
            if own[0] != groups[row]:
                own[4] += own[1] * own[2]
                own[5] += own[1] * own[1] * own[3]
                own[2] += own[1]
                own[3] += own[1] * own[1]
                own[0], own[1] = groups[row], 0.0
            own[1] += residuals[output, row]
            own[6] += 1
        for cell in range(output * n_cells, (output + 1) * n_cells):
            own = raw.pointer(sums, cell * 8)
            weight = 1 / (own[6] + 10)
            total += weight * (own[4] + own[1] * own[2])
            variance += weight * weight * (own[5] + own[1] * own[1] * own[3])
    return total / np.sqrt(variance) if variance > 0 else 0.0


def quantile_cells(values: HostArray, n_cells: int) -> HostArray:
    """Number about equally full ranges of values. NaN has a cell of its own."""
    sample = np.sort(values[:: max(1, len(values) // _EDGE_ROWS)])
    edges = sample[np.arange(1, n_cells) * len(sample) // n_cells]
    cells: HostArray = (edges[:, None] <= values).sum(axis=0, dtype=np.int16).astype(np.int32)
    cells[np.isnan(values)] = n_cells
    return cells

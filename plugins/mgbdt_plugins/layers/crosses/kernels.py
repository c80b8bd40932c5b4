"""The inner loops of the search for crosses."""

import numpy as np

from mgbdt.interfaces.lookup import count_up_to
from mgbdt.runtime import kernel
from mgbdt.types import HostArray

_EDGE_ROWS = 256


@kernel
def combine(left: HostArray, right: HostArray) -> HostArray:
    """Number the distinct pairs of two rows of cell numbers, from 0."""
    bits = 1
    while 1 << bits < 2 * len(left):
        bits += 1
    held, numbers = np.full(1 << bits, -1, np.int64), np.empty(1 << bits, np.int32)
    cells, count = np.empty(len(left), np.int32), 0
    for row in range(len(left)):
        pair = np.int64(left[row]) << 32 | np.int64(right[row])
        slot = np.int64(np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while held[slot] != pair and held[slot] >= 0:
            slot = (slot + 1) & (len(held) - 1)
        if held[slot] < 0:
            held[slot], numbers[slot] = pair, count
            count += 1
        cells[row] = numbers[slot]
    return cells


@kernel
def evidence(cells: HostArray, residuals: HostArray, groups: HostArray) -> float:
    """How far the residuals that share a cell agree, in standard errors.

    It sums the products of all pairs from different groups, so a row alone in its cell counts for
    nothing. A group's rows are adjacent, and `residuals` has a row for each output.
    """
    n_cells, total, variance = cells.max() + 1, 0.0, 0.0
    for values in residuals:
        # A cell's latest group, that group's sum, the earlier groups' sum and their squares, the
        # sum of products, their squares, and the count.
        sums = np.zeros((n_cells, 8))
        for row in range(len(cells)):
            own = sums[cells[row]]
            if own[0] != groups[row]:
                own[4] += own[1] * own[2]
                own[5] += own[1] * own[1] * own[3]
                own[2] += own[1]
                own[3] += own[1] * own[1]
                own[0], own[1] = groups[row], 0.0
            own[1] += values[row]
            own[6] += 1
        for own in sums:
            weight = 1 / (own[6] + 10)
            total += weight * (own[4] + own[1] * own[2])
            variance += weight * weight * (own[5] + own[1] * own[1] * own[3])
    return total / np.sqrt(variance) if variance > 0 else 0.0


@kernel
def quantile_cells(values: HostArray, n_cells: int) -> HostArray:
    """Number about equally full ranges of values. NaN has a cell of its own."""
    sample = np.sort(values[:: max(1, len(values) // _EDGE_ROWS)])
    edges = np.empty(n_cells - 1, np.float32)
    for at in range(len(edges)):
        edges[at] = sample[(at + 1) * len(sample) // n_cells]
    cells = np.empty(len(values), np.int32)
    for row in range(len(values)):
        cells[row] = n_cells if np.isnan(values[row]) else count_up_to(edges, values[row])
    return cells

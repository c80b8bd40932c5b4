"""Build the first histograms of four trees in one pass.

Their roots hold the same rows, and adding four packed records costs little more than adding one.
"""

from typing import Any

import numpy as np

from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import aligned_empty
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.histogram import accumulate, clear
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.workspace import Workspace

TREES = 4
CELLS = (2**19, 2**28)
"""Smaller tables don't pay for the extra calls, and larger ones shouldn't hold four workspaces."""
_RECORD = (0,) * TREES


def can_share_roots(binned: Binned, plan: TreePlan, n_threads: int) -> bool:
    """Whether the trees' roots are alike, and sharing them leaves work for every thread."""
    is_whole = plan.row_fraction == 1 and plan.allowed.size == len(binned.places)
    is_worth = (
        plan.n_trees >= TREES * n_threads and CELLS[0] <= LANES * binned.codes.size < CELLS[1]
    )
    return plan.record_size == 1 and plan.max_depth > 1 and is_whole and is_worth


class Roots:
    def __init__(self, binned: Binned, spaces: list[Workspace]) -> None:
        self.binned, self.spaces = binned, spaces
        self.records = aligned_empty(binned.codes.shape[1] * TREES, np.int64)
        self.scratch = aligned_empty(256 * LANES * TREES, np.int64)

    def build(self) -> None:
        """Fill each root's slot, once the round's records are written."""
        own = tuple(space.records for space in self.spaces)
        slots = tuple(space.histograms[0] for space in self.spaces)
        _build(self.binned, self.spaces[0].order, own, self.records, self.scratch, slots)


@kernel
def _build(
    binned: Binned, order: HostArray, own: Any, records: HostArray, scratch: HostArray, slots: Any
) -> None:
    joint, sums = raw.pointer(records, 0), raw.pointer(scratch, 0)
    for tree in range(TREES):
        source = raw.pointer(own[tree], 0)
        for row in range(len(order)):
            joint[row * TREES + tree] = source[row]
    for group in range(len(binned.columns)):
        offset, codes = binned.bin_offsets[group], raw.pointer(binned.codes, group * len(order))
        n_bins = binned.bin_offsets[group + 1] - offset
        clear(sums, n_bins * LANES * TREES)
        accumulate(sums, n_bins, codes, raw.pointer(order, 0), joint, (0, len(order)), _RECORD)
        for tree in range(TREES):
            target = raw.pointer(slots[tree], offset * LANES)
            for at in range(n_bins * LANES):
                target[at] = sums[at * TREES + tree]

"""Search the nodes of one level of a tree, and record their best splits."""

from typing import Any

from mgbdt.runtime import raw
from mgbdt.runtime.jit import subroutine
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Splits, exists
from mgbdt_backends.native.histogram import accumulate, clear, subtract
from mgbdt_backends.native.monotone import bound_children
from mgbdt_backends.native.partition import entry, node_total
from mgbdt_backends.native.plan import TreePlan
from mgbdt_backends.native.splitting import best_group, search_group
from mgbdt_backends.native.workspace import CODE, COLUMN, MIDDLE, MISSING_LEFT, RIVAL, Workspace


@subroutine
def search_level(
    space: Workspace,
    binned: Binned,
    plan: TreePlan,
    columns: Any,
    index: int,
    level: int,
    has_root: bool,
    part: int,
    parts: int,
) -> None:
    """Build a few nodes' histograms of a group, and search them while they are in the cache.

    `index` numbers the tree through all rounds. If `has_root`, its first histogram is there.
    """
    first, record, scratch = 1 << level, space.record, space.scratch
    subtracts, is_last = len(space.histograms) > 0, level + 1 == plan.max_depth
    records = space.records if level == 0 and plan.row_fraction == 1 else space.gathered
    # A task is a group and a node, and a share has both of two siblings.
    pair, n_tasks = 1 + (level > 0), len(binned.columns) << level
    begin = n_tasks // pair * part // parts * pair
    end = n_tasks // pair * (part + 1) // parts * pair
    task, size, n_blocks = begin, LANES * len(record), len(space.spans)
    while task < end:
        group, low = task >> level, first + (task & first - 1)
        count = 2 * first - low if 2 * first - low < end - task else end - task
        count = count if count < scratch.shape[1] else scratch.shape[1]
        offset = binned.bin_offsets[group]
        n_bins = binned.bin_offsets[group + 1] - offset
        codes = raw.pointer(binned.codes, group * len(space.order))
        # The last pass searches.
        for block in range(n_blocks if has_root and level == 0 else 0, n_blocks + 1):
            for node in range(low, low + count):
                if not exists(columns, node):
                    continue
                smaller = space.smaller[node >> 1] if subtracts else node
                built = entry(scratch, part, (smaller - low) >> subtracts)
                if subtracts and not is_last:
                    built = _slot(space.histograms, space.slots[smaller], offset * size)
                if block < n_blocks:
                    if node == smaller:
                        clear(built, n_bins * size * (block == 0))
                        span, order = entry(space.spans, block, node), raw.pointer(space.order, 0)
                        accumulate(
                            built, n_bins, codes, order, raw.pointer(records, 0), span, record
                        )
                    continue
                histogram = built
                if node != smaller:
                    histogram = _slot(space.histograms, space.slots[node], offset * size)
                    subtract(histogram, built, n_bins * size)
                choice = entry(space.choices, node - first, group)
                has_rival = ((group - 1) << level) + node - first >= begin
                rival = entry(space.choices, node - first, group - 1)[RIVAL] if has_rival else 0.0
                search_group(
                    plan, plan.monotone, index, node, raw.pointer(binned.columns, group * LANES),
                    histogram, n_bins, node_total(space.totals, node, record),
                    raw.pointer(space.bounds, 2 * node), record, rival, choice,
                )  # fmt: skip
        task += count


@subroutine
def _slot(histograms: Any, slot: int, offset: int) -> Any:
    return raw.pointer(histograms, slot * histograms.shape[1] + offset)


@subroutine
def choose_splits(space: Workspace, plan: TreePlan, splits: Splits, level: int) -> None:
    """Record each node's best split."""
    columns, codes, missing_left = splits
    for node in range(1 << level, 2 << level):
        at = node - (1 << level)
        group = best_group(space.choices, at) if exists(columns, node) else -1
        if group >= 0:
            choice = entry(space.choices, at, group)
            columns[node], codes[node] = choice[COLUMN], choice[CODE]
            missing_left[node] = choice[MISSING_LEFT] > 0
            bound_children(space.bounds, node, plan.monotone, columns[node], choice[MIDDLE])

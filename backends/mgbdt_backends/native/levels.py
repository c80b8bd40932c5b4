"""The two stages of growing one level of a tree: search its nodes, then split them.

Each stage does share `part` of `parts`, and shares touch nothing of each other's.
"""

from mgbdt.runtime import kernel
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap
from mgbdt_backends.native.histogram import accumulate, subtract
from mgbdt_backends.native.partition import partition
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.records import gather
from mgbdt_backends.native.splitting import best_group, search_group
from mgbdt_backends.native.workspace import Workspace


@kernel
def exists(column: HostArray, node: int) -> bool:
    return node == 1 or column[node // 2] >= 0


@kernel
def search_level(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    heap: Heap,
    step: int,
    tree: int,
    level: int,
    part: int,
    parts: int,
) -> None:
    """Build each histogram and search it while it is still in the cache."""
    column, spans, totals = heap.column[step, tree], space.spans, space.totals
    first, n_parents = 1 << level, max(1, (1 << level) // 2)
    subtracts, is_last = len(space.histograms) > 0, level + 1 == plan.max_depth
    all_in_order = level == 0 and spans[1, 0, 1] == len(space.order)
    records = space.records if all_in_order else space.gathered
    size, n_tasks = LANES * len(space.record), len(binned.columns) * n_parents

    for task in range(n_tasks * part // parts, n_tasks * (part + 1) // parts):
        group, parent = task // n_parents, first // 2 + task % n_parents
        if level > 0 and column[parent] < 0:
            continue
        low, high = binned.bin_offsets[group] * size, binned.bin_offsets[group + 1] * size
        smaller = space.smaller[parent] if level > 0 else 1
        built = space.scratch[part, : high - low]
        if subtracts and not is_last:
            built = space.histograms[space.slots[smaller], low:high]
        for sibling in range(min(2, first)):
            node, histogram = smaller ^ sibling, built
            if sibling and subtracts:
                histogram = space.histograms[space.slots[node], low:high]
                subtract(histogram, built)
            else:
                start, stop = spans[node, 0, 0], spans[node, 0, 1]
                codes = binned.codes[group]
                accumulate(histogram, codes, space.order, records, start, stop, space.record)
            space.gains[node - first, group] = 0
            if totals[node, 0] >= 2 * plan.min_weight:
                space.gains[node - first, group] = search_group(
                    binned, plan, step, tree, node, group, histogram, totals[node],
                    space.record, space.choices[node - first, group],
                )  # fmt: skip


@kernel
def split_level(
    space: Workspace,
    binned: Binned,
    plan: Plan,
    heap: Heap,
    step: int,
    tree: int,
    level: int,
    part: int,
    parts: int,
) -> None:
    """Record each node's best split, and get its children ready for the next search."""
    column, spans, totals = heap.column[step, tree], space.spans, space.totals
    first, is_last = 1 << level, level + 1 == plan.max_depth
    # Rows outside the sample matter only if another round needs their residuals.
    n_spans = 1 + (step + 1 < len(plan.row_keys))
    for node in range(first + part, 2 * first, parts):
        choices = space.choices[node - first]
        group = best_group(space.gains[node - first], choices) if exists(column, node) else -1
        if group < 0:
            continue
        chosen, code, missing_left = choices[group, 0], choices[group, 1], choices[group, 2] > 0
        column[node], heap.code[step, tree, node] = chosen, code
        heap.missing_left[step, tree, node] = missing_left
        for span in range(n_spans):
            partition(space, binned, node, span, chosen, code, missing_left)

        left = 2 * node
        smaller = left + (2 * spans[left, 0, 1] > spans[node, 0, 0] + spans[node, 0, 1])
        space.smaller[node] = smaller
        space.slots[smaller], space.slots[smaller ^ 1] = node, space.slots[node]
        gather(space, smaller, not is_last)
        if len(space.histograms) == 0:
            gather(space, smaller ^ 1, not is_last)
        for channel in range(len(space.record)):
            totals[smaller ^ 1, channel] = totals[node, channel] - totals[smaller, channel]

"""The two stages of growing one level of a tree: search its nodes, then split them."""

from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.heap import Heap
from mgbdt_backends.native.histogram import accumulate, subtract
from mgbdt_backends.native.monotone import bound_children
from mgbdt_backends.native.partition import partition
from mgbdt_backends.native.plan import Plan
from mgbdt_backends.native.records import gather
from mgbdt_backends.native.splitting import best_group, search_group
from mgbdt_backends.native.workspace import CODE, COLUMN, MIDDLE, MISSING_LEFT, RIVAL, Workspace


@subroutine
def exists(column: HostArray, node: int) -> bool:
    return node == 1 or column[node // 2] >= 0


@subroutine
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

    first_task = n_tasks * part // parts
    for task in range(first_task, n_tasks * (part + 1) // parts):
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
            choices = space.choices[node - first]
            rival = choices[group - 1, RIVAL] if task - n_parents >= first_task else 0.0
            search_group(
                plan, plan.monotone, step, tree, node, binned.columns[group], histogram,
                totals[node], space.bounds[node], space.record, rival, choices[group],
            )  # fmt: skip


@subroutine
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
        group = best_group(space.choices[node - first]) if exists(column, node) else -1
        if group < 0:
            continue
        choice, left = space.choices[node - first, group], 2 * node
        chosen, code, missing_left = (
            int(choice[COLUMN]),
            int(choice[CODE]),
            choice[MISSING_LEFT] > 0,
        )
        column[node], heap.code[step, tree, node] = chosen, code
        heap.missing_left[step, tree, node] = missing_left
        bound_children(space.bounds, node, plan.monotone, chosen, choice[MIDDLE])
        codes, lane = binned.codes[group], binned.places[chosen] % LANES
        for span in range(n_spans):
            start, stop = spans[node, span, 0], spans[node, span, 1]
            cut = partition(space.order, space.spare, start, stop, codes, lane, code, missing_left)
            spans[left, span, 0], spans[left, span, 1] = start, cut
            spans[left + 1, span, 0], spans[left + 1, span, 1] = cut, stop

        smaller = left + (2 * spans[left, 0, 1] > spans[node, 0, 0] + spans[node, 0, 1])
        space.smaller[node] = smaller
        space.slots[smaller], space.slots[smaller ^ 1] = node, space.slots[node]
        gather(space, smaller, not is_last)
        if len(space.histograms) == 0:
            gather(space, smaller ^ 1, not is_last)
        for channel in range(len(space.record)):
            totals[smaller ^ 1, channel] = totals[node, channel] - totals[smaller, channel]

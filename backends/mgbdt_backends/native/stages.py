"""One round of one tree, as a series of stages that threads can share.

Each stage is done in `parts` shares, which touch nothing of each other's.
"""

from mgbdt.runtime import kernel, raw
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray
from mgbdt_backends.native import ops
from mgbdt_backends.native.binning import Binned
from mgbdt_backends.native.heap import Heap, leaf_place, splits_of
from mgbdt_backends.native.leaves import is_leaf, leaf_values, set_leaf, sum_leaf, take_off
from mgbdt_backends.native.levels import choose_splits, search_level
from mgbdt_backends.native.partition import choose_smaller, entry, gather_level, partition_level
from mgbdt_backends.native.plan import TreePlan, residual_scale
from mgbdt_backends.native.records import largest_magnitude, start_root, write_records
from mgbdt_backends.native.sampling import choose_columns, copy_codes
from mgbdt_backends.native.workspace import Workspace

OPENING = ("largest", "records")
EACH_LEVEL = ("search", "choose", "partition", "smaller", "gather")
CLOSING = ("sums", "leaves", "residuals")
_N_OPENING, _N_EACH, _N_CLOSING = len(OPENING), len(EACH_LEVEL), len(CLOSING)
CLAIMED, DONE = 0, 8
"""The places of two counts of shares, each on a cache line of its own."""
_SPINS = 2**13


def stage_names(plan: TreePlan) -> tuple[str, ...]:
    """Those of a round, in order."""
    return OPENING + EACH_LEVEL * plan.max_depth + CLOSING


@kernel
def run_stages(
    space: Workspace,
    binned: Binned,
    sampled: Binned,
    plan: TreePlan,
    heap: Heap,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    has_root: bool,
    counts: HostArray,
    stop: int,
    held: int,
) -> int:
    """Claim and do shares, which are numbered through all stages and rounds, up to `stop`.

    A share waits for the stages before it. If that takes long, its number is given back, to be
    passed in again as `held`. Otherwise the result is -1. `sampled` holds the round's columns.
    """
    parts, depth = len(space.largest), plan.max_depth
    n_rows, n_blocks = len(weights), len(space.spans)
    n_stages = _N_OPENING + _N_EACH * depth + _N_CLOSING
    regroups = len(sampled.columns) < len(binned.columns)
    row_weights = raw.pointer(weights, 0)
    while True:
        share = held if held >= 0 else ops.add_atomically(counts, CLAIMED, 1)
        if share >= stop:
            return -1
        held, (number, part) = -1, divmod(share, parts)
        if not _wait(counts, number * parts):
            return share
        step, stage = divmod(number, n_stages)
        level, job = divmod(stage - _N_OPENING, _N_EACH)
        index, splits = step * plan.n_trees + tree, splits_of(heap, step, tree)
        # Rows outside the sample matter only if another round needs their residuals.
        columns, has_next = splits[0], step + 1 < len(plan.row_keys)
        if stage == 0:
            start, end = n_rows * part // parts, n_rows * (part + 1) // parts
            space.largest[part] = largest_magnitude(residuals, start, end)
            if regroups and part == 0:
                choose_columns(
                    binned, raw.pointer(plan.allowed, index * len(binned.places)), sampled
                )
        elif stage == 1:
            scale = _scale(space.largest, plan.residual_bits)
            first_output = step * plan.channels.shape[1] + tree * plan.tree_width
            for block in range(n_blocks * part // parts, n_blocks * (part + 1) // parts):
                start, end = n_rows * block // n_blocks, n_rows * (block + 1) // n_blocks
                write_records(space, plan, first_output, residuals, row_weights, scale, start, end)
                start_root(space, block, start, end, plan.row_keys[step], plan.row_fraction)
                copy_codes(binned, sampled, start, end if regroups else start)
        elif level == depth and job < 2:
            scale = _scale(space.largest, plan.residual_bits)
            for node in range(1 + part, 2 << depth, parts):
                if not is_leaf(columns, node, depth):
                    continue
                place = leaf_place(node, 1 << depth)
                sums = raw.pointer(space.leaf_sums, place * space.leaf_sums.shape[1])
                if job == 0:
                    sum_leaf(space, plan, node, residuals, row_weights, scale, sums)
                else:
                    bounds = raw.pointer(space.bounds, 2 * node)
                    values = leaf_values(heap.values, index, node)
                    set_leaf(plan, sums, residuals.shape[1], scale, bounds, values)
        elif level == depth:
            for block in range(n_blocks * part // parts, n_blocks * (part + 1) // parts * has_next):
                for node in range(1, 2 << depth):
                    if is_leaf(columns, node, depth):
                        values = leaf_values(heap.values, index, node)
                        take_off(space.order, entry(space.spans, block, node), values, residuals)
        elif job == 0:
            search_level(space, sampled, plan, columns, index, level, has_root, part, parts)
        elif job == 1 and part == 0:
            choose_splits(space, plan, splits, level)
        elif job == 2:
            partition_level(space, sampled, splits, level, 1 + has_next, part, parts)
        elif job == 3 and part == 0:
            choose_smaller(space, columns, level)
        elif job == 4:
            gather_level(space, columns, level, level + 1 < depth, part, parts)
        ops.add_atomically(counts, DONE, 1)


@subroutine
def _wait(counts: HostArray, n_shares: int) -> bool:
    """Whether that many shares are done, or are within a few microseconds."""
    spins = 0
    while spins < _SPINS and ops.add_atomically(counts, DONE, 0) < n_shares:
        spins += 1
    return spins < _SPINS


@subroutine
def _scale(largest: HostArray, residual_bits: int) -> float:
    most = 0.0
    for each in largest:
        most = each if each > most else most
    return residual_scale(residual_bits, most)

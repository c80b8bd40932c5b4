"""One round of one tree, as a series of stages that threads can share.

Each stage does share `part` of `parts`, and shares touch nothing of each other's.
"""

from mgbdt.runtime import kernel
from mgbdt.types import HostArray
from mgbdt_backends.native.binning import Binned
from mgbdt_backends.native.heap import Heap
from mgbdt_backends.native.leaves import finish_leaves
from mgbdt_backends.native.levels import search_level, split_level
from mgbdt_backends.native.plan import Plan, residual_scale
from mgbdt_backends.native.records import largest_magnitude, start_root, write_records
from mgbdt_backends.native.sampling import choose_columns, copy_codes
from mgbdt_backends.native.workspace import Workspace

_OPENING_STAGES = 3


def count_stages(plan: Plan) -> int:
    """In each round: the opening ones, two for each level, and one for the leaves."""
    return _OPENING_STAGES + 2 * plan.max_depth + 1


@kernel
def run_stages(
    space: Workspace,
    binned: Binned,
    sampled: Binned,
    plan: Plan,
    heap: Heap,
    tree: int,
    residuals: HostArray,
    weights: HostArray,
    n_stages: int,
    stages: tuple[int, int],
    part: int,
    parts: int,
) -> None:
    """Run a range of stages, numbered through all rounds. `sampled` holds the round's columns."""
    start, stop = len(weights) * part // parts, len(weights) * (part + 1) // parts
    regroups = len(sampled.columns) < len(binned.columns)
    for number in range(*stages):
        step, stage = divmod(number, n_stages)
        level, is_split = divmod(stage - _OPENING_STAGES, 2)
        if stage == 0:
            space.largest[part] = largest_magnitude(residuals, start, stop)
            if regroups and part == 0:
                choose_columns(binned, plan.allowed[step, tree], sampled)
            continue
        largest = 0.0
        for share in range(parts):
            largest = max(largest, space.largest[share])
        scale = residual_scale(plan.residual_bits, largest)
        if stage == 1:
            write_records(space, plan, step, tree, residuals, weights, scale, start, stop, part)
            if regroups:
                copy_codes(binned, sampled, start, stop)
        elif stage == 2:
            if part == 0:
                start_root(space, plan.row_keys[step], plan.row_fraction)
        elif level == plan.max_depth:
            finish_leaves(space, plan, heap, step, tree, residuals, weights, scale, part, parts)
        elif is_split:
            split_level(space, sampled, plan, heap, step, tree, level, part, parts)
        else:
            search_level(space, sampled, plan, heap, step, tree, level, part, parts)

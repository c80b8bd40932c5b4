"""Send a node's rows to its children."""

import numpy as np

from mgbdt.runtime import simd
from mgbdt.runtime.jit import subroutine
from mgbdt.types import HostArray


@subroutine
def partition(
    order: HostArray,
    spare: HostArray,
    start: int,
    stop: int,
    codes: HostArray,
    lane: int,
    code: int,
    missing_left: bool,
) -> int:
    """Split `order[start:stop]` by a lane of a group's codes, and say where its right side starts.

    Rows keep their order, which keeps later reads orderly.
    """
    # Taking 1 from the unsigned codes wraps NaN's 0 round to the far right.
    shift = np.uint64(0 if missing_left else 1)
    limit = np.uint64(code) - shift
    left = np.uint64(start)
    for place in range(np.uint64(start), np.uint64(stop)):
        row = order[place]
        order[left] = spare[np.uint64(start) + place - left] = row
        left += np.uint64(np.uint64(simd.load_byte(codes, row, lane)) - shift <= limit)
    middle = np.int64(left)
    source, target = spare[start:], order[middle:stop]
    for at in range(len(target)):
        target[at] = source[at]
    return int(middle)

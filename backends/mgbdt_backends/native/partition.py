"""Send a node's rows to its children."""

import numpy as np

from mgbdt.runtime import kernel
from mgbdt_backends.native.binning import LANES, Binned
from mgbdt_backends.native.workspace import Workspace


@kernel
def partition(
    space: Workspace,
    binned: Binned,
    node: int,
    span: int,
    column: int,
    code: int,
    missing_left: bool,
) -> None:
    """Split one of a node's two spans. Rows keep their order, which keeps later reads orderly."""
    order, spare, spans = space.order, space.spare, space.spans
    group, lane = divmod(binned.places[column], LANES)
    codes = binned.codes[group].reshape(-1)[lane:]
    start, stop = spans[node, span, 0], spans[node, span, 1]
    # Taking 1 from the unsigned codes wraps NaN's 0 round to the far right.
    shift = np.uint64(0 if missing_left else 1)
    limit = np.uint64(code) - shift
    left = np.uint64(start)
    for place in range(np.uint64(start), np.uint64(stop)):
        row = order[place]
        order[left] = spare[np.uint64(start) + place - left] = row
        left += np.uint64(np.uint64(codes[np.uint64(row * LANES)]) - shift <= limit)
    middle = np.int64(left)
    source, target = spare[start:], order[middle:stop]
    for at in range(len(target)):
        target[at] = source[at]
    spans[2 * node, span, 0], spans[2 * node, span, 1] = start, middle
    spans[2 * node + 1, span, 0], spans[2 * node + 1, span, 1] = middle, stop

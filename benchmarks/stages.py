"""Where the engine's time for 100 trees goes on one thread, beside the memory's bandwidth.

    python -m benchmarks.stages [ROWS]

A step's traffic is the bytes that it has to read and write, but for its histograms. The bandwidth
is that of copying 256 MB, so a step whose rows stay in the cache can pass it.
"""

import sys
from collections import Counter
from time import process_time
from timeit import repeat

import numpy as np

from benchmarks.backends_runs import mixtures
from benchmarks.single_output import COLUMNS, DEPTH, RATE, TREES
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.jit import read_only
from mgbdt.specs import Growth
from mgbdt_backends.native import NativeBackend, NativeSpec
from mgbdt_backends.native.grower import TreeJob, run_together
from mgbdt_backends.native.heap import empty_heap
from mgbdt_backends.native.plan import make_plan
from mgbdt_backends.native.stages import stage_names
from mgbdt_backends.native.workspace import START, STOP, count_blocks, make_workspace

STEPS = {
    "gradients": ("largest", "records"),
    "histograms and search": ("search", "choose"),
    "partitioning": ("partition", "smaller", "gather"),
    "update of scores": ("sums", "leaves", "residuals"),
}
CODES, ROW_NUMBER, RESIDUAL = 8, 4, 4


def profile(X, y):
    """Seconds and bytes, for each step."""
    n_rows, growth = len(X), Growth(rounds=TREES, max_depth=DEPTH, learning_rate=RATE)
    seconds, traffic, start = Counter(), Counter(), process_time()
    binned = NativeBackend(NativeSpec()).prepare(X, Rows(n_rows), growth)
    seconds["binning"], traffic["binning"] = process_time() - start, X.nbytes + binned.codes.nbytes
    plan = make_plan(growth, COLUMNS, y, None, Rows(n_rows), 1, Key(0))
    heap, space = empty_heap(plan), make_workspace(binned, plan, 1, count_blocks(n_rows, plan, 1))
    job = TreeJob(space, binned, binned, plan, heap, 0, y.copy(), read_only(np.ones(n_rows)))
    names, record = stage_names(plan), 8 * plan.record_size
    for tree in range(TREES):
        for number, name in enumerate(names, tree * len(names)):
            start = process_time()
            run_together(job, number, number + 1)
            seconds[next(step for step in STEPS if name in STEPS[step])] += process_time() - start
        sizes = (space.spans[..., STOP] - space.spans[..., START]).sum(axis=0)
        split = np.flatnonzero(heap.column[tree, 0] >= 0)
        smaller = sizes[space.smaller[split]]
        summed = n_rows + smaller[split < 2 ** (DEPTH - 1)].sum()
        traffic["gradients"] += 2 * n_rows * (RESIDUAL + record + ROW_NUMBER)
        traffic["histograms and search"] += (
            summed * len(binned.codes) * (CODES + ROW_NUMBER + record)
        )
        traffic["partitioning"] += sizes[split].sum() * (CODES + 2 * ROW_NUMBER)
        traffic["partitioning"] += smaller.sum() * (ROW_NUMBER + 2 * record)
        traffic["update of scores"] += n_rows * (ROW_NUMBER + 2 * RESIDUAL)
    return seconds, traffic


if __name__ == "__main__":
    X, _, Y, _ = mixtures(int(sys.argv[1]) if sys.argv[1:] else 300_000, COLUMNS)
    y = Y[:, :1].copy()
    profile(X[:1000], y[:1000])
    seconds, traffic = profile(X, y)
    source, target = np.ones((2, 2**25))
    copying = min(repeat(lambda: np.copyto(target, source), timer=process_time, number=1))
    bandwidth = 2 * source.nbytes / copying
    print(f"{seconds.total():.2f} s in all. A copy moves {bandwidth / 1e9:.1f} GB a second.")
    for step, spent in seconds.items():
        share = traffic[step] / spent / bandwidth
        print(f"{step:22} {spent / seconds.total():4.0%} of the time, at {share:4.0%} of that")

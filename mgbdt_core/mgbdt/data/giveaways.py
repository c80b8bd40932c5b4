"""Find the columns that give the target away by themselves. They are reported, and still used."""

import numpy as np

from mgbdt.data.examples import Examples
from mgbdt.data.linkage import mid_ranks, rank_spans
from mgbdt.data.tables import Schema
from mgbdt.data.targets import TargetReader
from mgbdt.types import HostArray

MOST_DISORDER = 0.1
"""The share of the target's variation that is left between neighbours along such a column."""
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 20, 20_000, 2**21


def find_giveaways(examples: Examples, schema: Schema, task: TargetReader) -> tuple[int, ...]:
    """The columns along which neighbouring rows have nearly the same target."""
    rows = np.flatnonzero(examples.is_counted)
    if task.supports("unsupervised") or len(rows) < _FEWEST_ROWS:
        return ()
    most = max(min(_MOST_ROWS, _MOST_CELLS // examples.matrix.shape[1]), 10 * _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(rows)[:most]
    y = examples.numbered_target(task)[rows].reshape(len(rows), -1)
    if not task.supports("categorical"):
        y = mid_ranks(rank_spans(y[:, :8]))

    def disorder(order: HostArray | slice) -> HostArray:
        steps = np.diff(y[order], axis=0)
        return np.asarray(np.sum(steps != 0 if task.supports("categorical") else steps**2, axis=0))

    by_chance = disorder(slice(None))
    found = (
        int(source)
        for source, values in zip(schema.sources, examples.matrix[rows].T, strict=True)
        if (disorder(np.argsort(values, kind="stable")) < MOST_DISORDER * by_chance).any()
    )
    return tuple(dict.fromkeys(found))

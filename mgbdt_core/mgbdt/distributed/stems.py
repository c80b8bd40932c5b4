"""Fit a sharded chain's feature layers, such as crosses, on a sample that every worker has.

The sample's rows get out-of-fold features. Any other row gets those of a new row, as the layers
learned neither from it nor from its group. So a feature layer needs no code for shards.
"""

from dataclasses import replace

import numpy as np

from mgbdt.distributed.communicator import Communicator
from mgbdt.distributed.holdout import RowSample
from mgbdt.distributed.partitions import Partition
from mgbdt.ensemble.plan import Plan
from mgbdt.runtime import Key
from mgbdt.subjects.arranging import Arrangement
from mgbdt.training.dataset import Dataset
from mgbdt.training.stem import Stem
from mgbdt.types import HostArray

MOST_ROWS, MOST_CELLS = 1_000_000, 2**24


def add_stem(
    plan: Plan,
    comm: Communicator,
    parts: list[Partition],
    sets: dict[str, Dataset],
    baseline: HostArray,
    has_subjects: bool,
) -> Stem:
    """Fit the stem, and give `sets` its outputs and their starting scores.

    The set "train" has the counted rows of `parts`.
    """
    (chain,), stem = plan.spec.chains, Stem([], plan.one_hot.features)
    if chain.stem:
        key = plan.key.child("stem", chain.name)
        sample = _sample(comm, parts, has_subjects or parts[0].examples.groups is not None, key)
        rows = replace(sample.examples, counts=None)
        if has_subjects:
            rows = Arrangement.of(rows, plan.one_hot.schema, plan.task, key).for_one_model()
        data = replace(plan.encode(rows), offset=np.tile(baseline, (len(rows.matrix), 1)))
        stem, held_out = Stem.fit(chain, stem.features, data, key)
        sets |= {name: replace(x, inputs=stem.apply(x.inputs)) for name, x in sets.items()}
        numbers = np.concatenate([part.numbers[part.counted] for part in parts])
        places = sample.numbers.searchsorted(numbers).clip(max=len(held_out) - 1)
        is_sampled = sample.numbers[places] == numbers
        sets["train"].inputs[is_sampled] = held_out[places[is_sampled]]
    if plan.spec.from_baseline:
        sets |= {
            name: replace(x, offset=np.tile(baseline, (len(x.inputs), 1)))
            for name, x in sets.items()
        }
    return stem


def _sample(comm: Communicator, parts: list[Partition], by_unit: bool, key: Key) -> RowSample:
    """Of whole groups, unless they are so few and large that none is drawn."""
    sample = RowSample.gather(comm, parts, key, MOST_ROWS, MOST_CELLS, by_unit)
    return _sample(comm, parts, False, key) if by_unit and not len(sample.numbers) else sample

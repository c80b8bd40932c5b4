"""Train the trees on one table's events under the model's loss, with out-of-fold scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.forest import Forest
from mgbdt.interfaces import History, Objective
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import ChainSpec
from mgbdt.training.dataset import Dataset
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.history.pairs import Pairs
from mgbdt_plugins.layers.pooled_trees import N_POOLS, Events, PooledTreesSpec

N_FOLDS = 5
_EPOCHS, _PATIENCE = 30, 4
_MOST_CELLS, _FEWEST_ROWS = 2**23, 200
_GROWTH = {"max_bins": 32, "min_leaf_weight": 0.01, "split_noise": 0.5}


@dataclass(frozen=True)
class Scorer:
    """The mean of the folds' trees."""

    pairs: Pairs
    forest: Forest
    column: int
    """The one that moves the scores more than all else does together, or -1."""

    @property
    def width(self) -> int:
        return self.forest.n_outputs // N_POOLS

    def state(self) -> State:
        return {**vars(self.pairs), "forest": self.forest, "column": self.column}

    @classmethod
    def from_state(cls, state: State) -> "Scorer":
        inputs = tuple((int(column), int(level)) for column, level in state["inputs"])
        pairs, forest = Pairs(int(state["slots"]), inputs), state["forest"]
        found = cls(pairs, forest, int(state["column"]))
        is_whole = forest.n_inputs == len(pairs.columns) and forest.n_outputs % N_POOLS == 0
        if not (is_whole and found.column in pairs.columns):
            raise ValueError("the trees on events don't match their inputs")
        return found


def fit_scorer(
    history: History, objective: Objective, sample: HostArray, units: HostArray, ridge: float | None
) -> tuple[Scorer, HostArray] | None:
    """The trees and every row's out-of-fold scores, unless they leave held-out loss no lower.

    They train on the first rows of `sample`, and add to the objective's offset.
    """
    assert objective.offset is not None
    pairs, folds = Pairs.of(history), units % N_FOLDS
    slots = int(np.clip((history.stops - history.starts)[sample].max(), 1, pairs.slots))
    sample = np.sort(sample[: max(_MOST_CELLS // (slots * len(pairs.columns)), _FEWEST_ROWS)])
    events, own = pairs(history.take(sample)), objective.take(sample)
    if len(present := np.unique(folds[sample]).tolist()) < 2:
        return None
    data = Dataset(events.in_slots(slots), own.targets, own.rows.weights, offset=own.offset)
    layer = {"slots": slots, "is_ordered": history.relation.time is not None, "ridge": ridge}
    layer |= {"width": objective.offset.shape[1], "backend": default("backend"), **_GROWTH}
    layer["column_fraction"] = max(0.5, min(1, 8 / len(pairs.columns)))
    spec = ChainSpec.parse(
        {"layers": [PooledTreesSpec.parse(layer)], "strategy": "gradient", "loss": own.loss.spec}
    ).replace(epochs=_EPOCHS, patience=_PATIENCE)

    # All folds keep equally many trees, or each one's scores would suit its own rows too well.
    stages, losses = [], np.zeros(1)
    for fold in present:
        train, held = (np.flatnonzero((folds[sample] == fold) == x) for x in (False, True))
        forests, curve = _train(spec, data.take(train), data.take(held), Key(fold))
        stages.append(forests)
        losses = losses + len(held) * curve
        spec = spec.replace(epochs=len(forests), patience=None)
    if not (best := int(losses.argmin())):
        return None
    forests, scores = [each[best - 1] for each in stages], np.zeros_like(objective.offset)
    for fold in range(N_FOLDS):  # A fold without sampled rows is new to any of the forests.
        rows = np.flatnonzero(folds == fold)
        narrow, forest = pairs.only(forests[present.index(fold) if fold in present else 0])
        scores[rows] = narrow.score(history.take(rows), forest)
    mean = Forest.concatenate([each.with_values(each.values / len(forests)) for each in forests])
    return Scorer(*pairs.only(mean), _main_column(events, pairs.columns, forests[0])), scores


def _train(
    spec: ChainSpec, data: Dataset, held: Dataset, key: Key
) -> tuple[list[Forest], HostArray]:
    """The trees after each epoch, and the held-out loss before the first and after each."""
    from mgbdt.training.fitting import fit_chain  # A process that only predicts needn't load it.

    forests: list[Forest] = []
    keep = [lambda epoch: forests.append(epoch.network.layers[0].forest)]
    losses = fit_chain(spec, data, held, keep, key).history["valid"]
    start = held.objective(spec).mean(np.zeros((len(held.inputs), spec.n_scores), np.float32))
    return forests, np.array([start, *losses])


def _main_column(events: Events, columns: HostArray, forest: Forest) -> int:
    """Shuffle each column among the events, and see how far the scores move."""
    used, usual = np.unique(columns[forest.feature]), events.pool(forest)
    shuffled = Key(0).generator().permutation(events.values)

    def move(column: int) -> Any:
        mixed = replace(events, values=np.where(columns == column, shuffled, events.values))
        return np.sum((mixed.pool(forest) - usual) ** 2)

    moves = [move(at) for at in used]
    return int(used[np.argmax(moves)]) if 2 * max(moves, default=0) > sum(moves) else -1

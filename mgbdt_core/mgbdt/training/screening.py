"""Find the category and date columns without which held-out loss is lower.

Such a column is not free: its many indicators mislead the dense layers. It is left out only if
no held-out test finds a use for it, and a booster predicts better without it.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from mgbdt.data.cell_means import bin_values, cell_sums
from mgbdt.data.linkage import mid_ranks, rank_spans
from mgbdt.data.tables import Schema
from mgbdt.interfaces import Booster, Objective
from mgbdt.interfaces.pilot import boost_briefly
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
from mgbdt.training.dataset import Dataset
from mgbdt.types import HostArray

MOST_ROWS = 20_000
"""The boosters get a sample of this many. The tests of single columns see every row."""
_FOLDS = 3
_GROWTH = {"max_depth": 5, "column_fraction": 1}
_PRIOR_ROWS = (3, 30, 300)
_USEFUL, _CLEAR = 2.0, 2.5
"""In standard errors: the held-out gain that keeps a column, in the main test and in the others."""


def find_idle_columns(
    schema: Schema, data: Dataset, spec: ModelSpec, spared: Collection[int | None], key: Key
) -> list[int]:
    """The positions of the columns to leave out. `data` has the rows as `Schema.read` gives."""
    needed = (at for feature in schema.row_features for at in feature.sources)
    kept = {*spared, *schema.ignored, *needed}
    idle = [
        at
        for at, column in enumerate(schema.columns)
        if (column.is_categorical or column.has_calendar) and at not in kept
    ]
    if not idle or len((data := data.counted()).inputs) < 2 * _FOLDS:
        return []
    constant = data.baseline(spec)
    data = replace(data, offset=np.tile(constant, (len(data.inputs), 1)))
    scores = np.zeros_like(data.offset)
    if not (idle := _unexplaining(idle, schema, data, spec, scores)):
        return []

    data = data.take(key.generator().permutation(len(data.inputs))[:MOST_ROWS])
    objective, boosters = data.objective(spec), _pilots(data, spec, key)
    scores = _held_out(boosters, data.inputs)

    def rise(inputs: HostArray, by: list[Booster]) -> float:
        losses = objective.values(_held_out(by, inputs)) - objective.values(scores)
        return _gain(objective, losses)

    def shuffled(at: int) -> HostArray:
        inputs = data.inputs.copy()
        inputs[:, at] = np.roll(inputs[:, at], 1)
        return inputs

    # A column may matter only together with others, or once their effects are taken out.
    idle = [at for at in idle if rise(shuffled(at), boosters) < _CLEAR]
    if not 0 < len(idle) < data.inputs.shape[1] - len(schema.ignored):
        return []
    without = replace(data, inputs=np.delete(data.inputs, idle, axis=1))
    if rise(without.inputs, boosters := _pilots(without, spec, key)) > 0:
        return []
    return _unexplaining(idle, schema, data, spec, _held_out(boosters, without.inputs))


def _pilots(data: Dataset, spec: ModelSpec, key: Key) -> list[Booster]:
    """One for each fold. Row i is held out of booster i mod `_FOLDS`."""
    folds, boosters = np.arange(len(data.inputs)) % _FOLDS, []
    for fold in range(_FOLDS):
        train = data.take(np.flatnonzero(folds != fold))
        objective = train.objective(spec)
        boosters.append(boost_briefly(train.inputs, objective, spec.n_scores, key, **_GROWTH)[0])
    return boosters


def _held_out(boosters: list[Booster], inputs: HostArray) -> HostArray:
    scores = np.empty((len(inputs), boosters[0].n_outputs), np.float32)
    for fold, booster in enumerate(boosters):
        scores[fold::_FOLDS] = booster.predict(np.ascontiguousarray(inputs[fold::_FOLDS]))
    return scores


def _unexplaining(
    columns: list[int], schema: Schema, data: Dataset, spec: ModelSpec, scores: HostArray
) -> list[int]:
    """The columns whose values predict neither the errors of these scores nor their size."""
    objective = data.objective(spec)
    curvature = objective.curvature(scores)
    steps = -objective.gradient(scores) / curvature[:, None]
    weights, before = objective.rows.weigh(curvature), objective.values(scores)
    # Ranks withstand outliers, and the errors' size is what intervals need.
    ranks = mid_ranks(rank_spans(np.hstack([steps[:, :2], np.abs(steps[:, :2])]))) - 0.5
    is_class = objective.loss.outputs == "probabilities"

    def explains(cells: HostArray) -> bool:
        for guess in _from_other_rows(cells, steps, weights):
            if _gain(objective, before - objective.values(scores + guess)) > _USEFUL:
                return True
        return not is_class and any(
            _gain(objective, (own**2 - (own - guess) ** 2)[:, 0]) > _CLEAR
            for own in np.hsplit(ranks, ranks.shape[1])
            for guess in _from_other_rows(cells, own, np.ones(len(own)))
        )

    def is_idle(at: int) -> bool:
        counts = [len(data.inputs)] if schema.columns[at].is_categorical else [4, 32]
        return not any(explains(bin_values(data.inputs[:, at], count)) for count in counts)

    return list(filter(is_idle, columns))


def _from_other_rows(
    cells: HostArray, values: HostArray, weights: HostArray
) -> Iterator[HostArray]:
    """Each row's value as the other rows of its cell predict it, under several priors."""
    weights = weights / weights.mean()
    sums = cell_sums(cells, cells.max() + 1, values, weights)[cells]
    totals, counts = sums[:, :-1] - values * weights[:, None], sums[:, -1:] - weights[:, None]
    for prior in _PRIOR_ROWS:
        yield np.asarray(totals / (counts + prior), np.float32)
    # One rare value may matter where the many others don't.
    is_clear = totals**2 > (_CLEAR + 1) ** 2 * counts * np.average(values**2, 0, weights)
    yield np.asarray(is_clear * totals / (counts + 1), np.float32)


def _gain(objective: Objective, terms: HostArray) -> float:
    """The weighted sum of the rows' terms, in standard errors."""
    terms = objective.rows.weigh(terms).astype(np.float64)
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-300))

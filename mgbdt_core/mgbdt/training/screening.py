"""Find the category and date columns without which held-out loss is lower.

A column of noise does harm, as its many indicators mislead the dense layers. It is left out only
if no held-out test finds a use for it, and a pilot booster predicts better without it.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from mgbdt.data.cell_means import bin_values, sums_of_others
from mgbdt.data.linkage import mid_ranks, rank_spans
from mgbdt.data.tables import Schema
from mgbdt.interfaces import Objective
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
from mgbdt.training.dataset import Dataset
from mgbdt.training.pilot import MOST_ROWS, N_FOLDS, cross_fit_pilots
from mgbdt.types import HostArray

_PRIOR_ROWS = (3, 30, 300)
_USEFUL, _CLEAR = 2.0, 2.5
"""In standard errors: the held-out gain that keeps a column, in the main test and in the others."""


def find_idle_columns(
    schema: Schema, data: Dataset, spec: ModelSpec, spared: Collection[int | None], key: Key
) -> list[int]:
    """The positions of the columns to leave out. `data` has the rows as `Schema.read` gives."""
    # A layer's export reads its columns' codes, but free text can do without its categories.
    layers = (layer for layer in schema.layers if not layer.supports("text"))
    needed = (at for layer in layers for feature in layer.features for at in feature.sources)
    kept = {*spared, *schema.ignored, *needed}
    idle = [
        at
        for at, column in enumerate(schema.columns)
        if (column.is_categorical or column.has_calendar) and at not in kept
    ]
    if not idle or len((data := data.counted()).inputs) < 2 * N_FOLDS:
        return []
    constant = data.baseline(spec)
    data = replace(data, offset=np.tile(constant, (len(data.inputs), 1)))
    scores = np.zeros_like(data.offset)
    if not (idle := _without_signal(idle, schema, data, spec, scores)):
        return []

    # The tests of single columns above saw every row, but a sample is enough for the pilots.
    data = data.take(key.generator().permutation(len(data.inputs))[:MOST_ROWS])
    objective, rows = data.objective(spec), np.arange(len(data.inputs))

    def pilots(inputs: HostArray) -> Callable[[HostArray], HostArray]:
        return cross_fit_pilots(
            inputs, rows, lambda train: data.take(train).objective(spec), spec.n_scores, key
        )

    predict = pilots(data.inputs)
    usual = objective.values(predict(data.inputs))

    def rise(scores: HostArray) -> float:
        return _gain(objective, objective.values(scores) - usual)

    def shuffled(at: int) -> HostArray:
        inputs = data.inputs.copy()
        inputs[:, at] = np.roll(inputs[:, at], 1)
        return inputs

    # A column may matter only together with others, or once their effects are taken out.
    idle = [at for at in idle if rise(predict(shuffled(at))) < _CLEAR]
    if not 0 < len(idle) < data.inputs.shape[1] - len(schema.ignored):
        return []
    without = np.delete(data.inputs, idle, axis=1)
    scores = pilots(without)(without)
    return [] if rise(scores) > 0 else _without_signal(idle, schema, data, spec, scores)


def _without_signal(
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
    totals, counts = sums_of_others(cells, values, weights)
    for prior in _PRIOR_ROWS:
        yield np.asarray(totals / (counts + prior), np.float32)
    # One rare value may matter where the many others don't.
    is_clear = totals**2 > (_CLEAR + 1) ** 2 * counts * np.average(values**2, 0, weights)
    yield np.asarray(is_clear * totals / (counts + 1), np.float32)


def _gain(objective: Objective, terms: HostArray) -> float:
    """The weighted sum of the rows' terms, in standard errors."""
    terms = objective.rows.weigh(terms).astype(np.float64)
    return float(terms.sum() / (np.linalg.norm(terms) + 1e-300))

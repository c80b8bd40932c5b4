"""Shapley values of a fitted model, by original column."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.tables import OneHot, Schema
from mgbdt.ensemble import Model
from mgbdt.ensemble.leaves import LinearPart, has_linear_head, linear_parts
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import parallel_map
from mgbdt.shapley.reasons import log_odds
from mgbdt.shapley.sampling import Sampler, Summand
from mgbdt.shapley.trees import forest_values
from mgbdt.types import HostArray


class Explainer:
    """Explains rows as `Schema.read` gives them. Making one studies the background, once."""

    def __init__(
        self,
        model: Model,
        one_hot: OneHot,
        target: Task[Any],
        background: HostArray,
        is_raw: bool,
        of_class: int | None = None,
    ) -> None:
        self.model, self._one_hot, self._background = model, one_hot, background
        self._loss, self._target = model.spec.build_loss(), target
        # A classifier and a ranker are explained by their scores.
        self._is_clipped = target.labels is None and not (is_raw or target.supports("queries"))
        # Members can be explained one by one only if the output is linear in their scores.
        scores = self._scores(model, background)
        self._is_linear = not self._is_clipped or (
            isinstance(target, NumericTask)
            and self._loss.link_name == "identity"
            and np.array_equal(self._linear(scores), self._predictions(scores))
        )
        self._finish: Callable[[HostArray], HostArray]
        self._finish = self._linear if self._is_linear else self._predictions
        if of_class is not None:
            self._is_linear, self._finish = False, partial(log_odds, of_class)
        self.base = self._finish(scores).mean(axis=0)
        self._forests = _plain_forests(model) if self._is_linear else []
        self._sampler = None if self._forests else self._make_sampler()

    def values(self, rows: HostArray, tolerance: float) -> HostArray:
        """Of shape (rows, columns, outputs)."""
        if not len(rows):
            return np.zeros((0, len(self._one_hot.schema.credited), len(self.base)))
        values = self._sampler.explain(rows, tolerance) if self._sampler else self._exact(rows)
        unused = len(self._one_hot.schema.credited) - values.shape[1]
        values = np.pad(values, [(0, 0), (0, unused), (0, 0)])
        if self._is_clipped and self._is_linear and isinstance(self._target, NumericTask):
            # Where a prediction is held at a limit, every column's pull is cut short alike.
            totals, limits = values.sum(axis=1), self._target.limits - self.base
            kept = totals.clip(*limits)
            values *= np.divide(kept, totals, np.ones_like(kept), where=kept != totals)[:, None]
        return values

    def _make_sampler(self) -> Sampler:
        model, sources, one = self.model, self._one_hot.schema.sources, np.ones(1, np.float32)
        pieces = [(1.0, model)]
        if self._is_linear and has_linear_head(model) and not model.known:
            shares = (model.shares.astype(np.float64) / model.shares.sum(dtype=np.float64)).tolist()
            members = [replace(model, members=[each], shares=one) for each in model.members]
            pieces = list(zip(shares, members, strict=True))

        def term(number: int) -> Summand:
            share, piece = pieces[number]
            return Summand(partial(self._outputs, piece), share, self._background, sources, number)

        return Sampler(parallel_map(term, range(len(pieces))))

    def _exact(self, rows: HostArray) -> HostArray:
        encoded, background = map(self._one_hot.encode, (rows, self._background))
        n_columns = len(self._one_hot.schema.credited)
        scores = np.zeros((len(rows), n_columns, self.model.spec.n_scores))
        for part in self._forests:
            sources = np.array([each.sources[0] for each in part.member.features(part.branch)])
            inputs = part.inputs(encoded), part.inputs(background)
            scores += forest_values(part.booster.forest, *inputs, sources, n_columns) @ part.gain
        return self._linear(scores, is_change=True)

    def _scores(self, model: Model, rows: HostArray) -> HostArray:
        return model.forward(self._one_hot.encode(rows)).astype(np.float64)

    def _outputs(self, model: Model, rows: HostArray) -> HostArray:
        return self._finish(self._scores(model, rows))

    def _predictions(self, scores: HostArray) -> HostArray:
        predictions = self._target.decode(self._loss.link(scores, self._target.width))
        return predictions.reshape(len(scores), -1)

    def _linear(self, scores: HostArray, is_change: bool = False) -> HostArray:
        """Scores, or changes in them, in the target's units, as its log, or as logits."""
        target, link = self._target, self._loss.link_name
        if isinstance(target, NumericTask) and link == "identity":
            centre = 0 if is_change else target.scaling.centre
            return np.asarray(scores * target.scaling.spread + centre)
        if isinstance(target, NumericTask) and link == "log" and not is_change:
            return np.asarray(scores + np.log(target.scaling.unit))
        return np.diff(scores) if link == "softmax" and scores.shape[-1] == 2 else scores


def _plain_forests(model: Model) -> list[LinearPart]:
    """The model's forests, if it is their sum and each of their inputs comes from one column."""
    parts, is_complete = linear_parts(model)
    for part in parts:
        sources = [each.sources for each in part.member.features(part.branch)]
        is_complete &= part.layer == 0 and all(len(each) == 1 for each in sources)
    return parts if is_complete else []


def shown_cells(schema: Schema, X: Any, n_rows: int) -> HostArray:
    """X's cells for plots: floats if all are numbers, and otherwise objects.

    A related table's column has no one value for a row, so it is NaN.
    """
    data = np.full((n_rows, len(schema.credited)), np.nan, object)
    columns = list(map(schema.aligned(X).cells, range(len(schema.columns)))) if n_rows else []
    for at, cells in enumerate(columns):
        values = cells.values.astype(str) if cells.values.dtype.kind in "Mm" else cells.values
        data[:, at] = cells.per_row(values.astype(object))
    are_numbers = all(cells.kind in ("number", "boolean", "empty") for cells in columns)
    return data.astype(np.float64) if are_numbers else data

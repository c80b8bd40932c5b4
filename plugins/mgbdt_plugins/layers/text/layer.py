"""The scores of free text as a `TableLayer`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import Feature, Graph, LabelledRows, Table, TableLayer, TrainingColumns, Value
from mgbdt.specs import TableLayerSpec
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.evidence import target_signal
from mgbdt_plugins.layers.text.scores import TextScorer, fit_scorer
from mgbdt_plugins.layers.text.words import is_free_text


class TextSpec(TableLayerSpec):
    """Adds the scores of a linear model on the words of each column of free text."""

    kind: Literal["text"] = "text"
    max_terms: PositiveInt = 50_000
    """The most words, pairs of words and five-letter prefixes to keep for one column."""
    folds: Annotated[int, Field(ge=2, le=100)] = 8
    """A training row's scores come from the rows in the other folds."""
    threshold: NonNegativeFloat = 3.0
    """The agreement with the target that a column's scores need to be kept, in standard errors."""


class TextLayer(TableLayer[TextSpec]):
    """Each column's model learns what the other columns' main effects leave of the target."""

    spec_type = TextSpec
    traits = frozenset({"cells", "text"})

    scorers: Sequence[TextScorer] = ()

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(
            Feature(f"{each.name} score" + f" {number}" * (each.width > 1), (each.source,))
            for each in self.scorers
            for number in range(each.width)
        )

    def fit(self, table: TrainingColumns, rows: LabelledRows) -> HostArray | None:
        if not (sources := _text_columns(table)):
            return None
        residual = target_signal(rows)
        for known in (rows.matrix, *rows.added):
            residual, _ = residual.without(known)
        groups, splits = rows.find_groups(), rows.find_splits()
        fits = [fit_scorer(self.spec, table, at, residual, groups, splits) for at in sources]
        self.scorers = [fit[0] for fit in fits if fit]
        return np.hstack([fit[1] for fit in fits if fit]) if self.scorers else None

    def fit_sample(self, table: TrainingColumns) -> None:
        if sources := _text_columns(table):
            raise DataError(
                f"Column {table.columns[sources[0]].name!r} holds free text, which a fit on Dask "
                "can't learn from. Drop it, fit on one machine, or set text=[] to read it as "
                "categories."
            )

    def read(self, table: Table) -> HostArray:
        return np.hstack([each.scores(table.cells(each.source)) for each in self.scorers])

    def export(self, graph: Graph, matrix: Value) -> Value:
        raise SpecError(
            f"Can't export column {self.scorers[0].name!r}: it is read as free text, which ONNX "
            "can't split into words as the model does. Drop it, or refit with text=[]."
        )

    def describe(self) -> list[str]:
        return [f"{each.name!r} scores, from {len(each.terms):,} terms" for each in self.scorers]

    def state(self) -> State:
        return {"models": [each.state() for each in self.scorers]}

    def restore(self, state: State) -> None:
        self.scorers = list(map(TextScorer.from_state, state["models"]))


def _text_columns(table: TrainingColumns) -> list[int]:
    """The columns that the user named, or else those that look like free text."""
    if table.text is not None:
        return sorted(table.text)
    return [
        at
        for at, column in enumerate(table.columns)
        if column.kind == "text" and at not in table.categorical and is_free_text(table.cells(at))
    ]

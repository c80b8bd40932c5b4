"""Fit the table layers of a spec, and add their features to the schema and the training rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np

from mgbdt.data.copies import find_copies
from mgbdt.data.examples import Examples
from mgbdt.data.relating import learn_relations
from mgbdt.data.tables import Cells, Schema, Table
from mgbdt.data.tables.inference import find_positions
from mgbdt.data.tables.quantiles import find_quantiles, sampled_rows
from mgbdt.data.tables.sources import read_table
from mgbdt.data.training_reader import TrainingReader
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import LabelledRows, Objective, TableLayer, TrainingColumns
from mgbdt.runtime import Key
from mgbdt.specs import TableLayerSpec

Layers = Sequence[TableLayer[Any]]


def fit_table_layers(
    specs: Sequence[TableLayerSpec],
    reader: TrainingReader,
    schema: Schema,
    X: Any,
    rows: Examples,
    find_objective: Callable[[], Objective] | None = None,
) -> tuple[Schema, Examples]:
    """The schema with the fitted layers, and the rows with the features that it now reads."""
    layers = [spec.build() for spec in specs]
    if reader.related:
        X, barred = schema.aligned(read_table(X)), [*reader.left_alone(schema)]
        barred += [schema.exposure] if schema.exposure is not None else []
        X = replace(X, histories=learn_relations(reader.related, schema, X, barred))
        schema = replace(schema, relations=tuple(each.relation for each in X.histories))
    rows = _fit(layers, reader, schema, X, rows, find_objective)
    added = rows.matrix[sampled_rows(*rows.matrix.shape), len(schema.columns) :]
    quantiles = np.hstack([schema.quantiles, find_quantiles(added)])
    return with_layers(replace(schema, quantiles=quantiles), layers), rows


def cross_fit_again(
    reader: TrainingReader,
    schema: Schema,
    X: Any,
    rows: Examples,
    find_objective: Callable[[], Objective] | None = None,
) -> Examples:
    """For a warm start: the training rows with the out-of-fold features of the first fit."""
    if not schema.cell_layers:
        return rows
    again = [each.spec.build() if each.supports("cells") else each for each in schema.layers]
    plain = replace(rows, matrix=rows.matrix[:, : len(schema.columns)])
    table = schema.aligned(schema.joined(read_table(X), reader.related))
    rows = _fit(again, reader, schema, table, plain, find_objective)
    for old, new in zip(schema.layers, again, strict=True):
        if new is not old and not (
            new.features == old.features
            and np.allclose(new.read(table), old.read(table), atol=1e-5, equal_nan=True)
        ):
            name = schema.credited[old.features[0].sources[0]]
            raise DataError(
                f"The {old.spec.kind!r} layer learned from column {name!r}, so a warm start needs "
                "the rows and weights of the first fit. Set warm_start=False to train afresh."
            )
    return rows


def training_columns(
    layers: Layers, reader: TrainingReader, schema: Schema, cells: Callable[[int], Cells]
) -> TrainingColumns:
    """What the layers are told of the columns. Refuses `text` that none of them would read."""
    names = [column.name for column in schema.columns]
    text = None if reader.text is None else find_positions(reader.text, names, "text")
    if text and not any(layer.supports("text") for layer in layers):
        raise DataError(
            f"{reader.owner} can't learn from the text in {names[min(text)]!r}, as this model has "
            "no layer that reads text. Leave text unset."
        )
    categorical = find_positions(reader.categories, names)
    roles = [each for each in (reader.query, schema.exposure) if each is not None]
    excluded = {*reader.left_alone(schema), *find_positions(roles, names)}
    allowed = reader.interactions(schema)
    return TrainingColumns(schema.columns, cells, text, categorical, excluded, allowed)


def with_layers(schema: Schema, layers: Layers) -> Schema:
    """The schema with the fitted layers that add something. A column of text takes any value."""
    for layer in layers:
        if used := {at for x in layer.features for at in x.sources}.intersection(schema.ignored):
            raise SpecError(
                f"The {layer.spec.kind!r} layer derives a feature from column "
                f"{schema.columns[min(used)].name!r}, but an exposure or a query is no feature."
            )
    texts = {x.sources[0] for layer in layers if layer.supports("text") for x in layer.features}
    columns = (
        replace(x, form="mixed") if at in texts else x for at, x in enumerate(schema.columns)
    )
    return replace(schema, columns=tuple(columns), layers=tuple(x for x in layers if x.features))


def _fit(
    layers: Layers,
    reader: TrainingReader,
    schema: Schema,
    X: Any,
    examples: Examples,
    find_objective: Callable[[], Objective] | None,
) -> Examples:
    """Fit each layer that the schema doesn't hold yet, on the features of those before it."""
    matrix, task, groups = examples.matrix, reader.task, examples.any_groups
    opened = cache(lambda: schema.aligned(read_table(X)))
    table = training_columns(layers, reader, schema, lambda at: opened().cells(at))
    table = replace(table, histories=X.histories if isinstance(X, Table) else ())
    is_own_split = reader.cv is not None and not isinstance(reader.cv, Integral | Iterator)
    rows = LabelledRows(
        matrix,
        added=(),
        target=examples.numbered_target(task),
        is_class=task.supports("categorical"),
        weights=np.ones(len(matrix)) if examples.weights is None else examples.weights,
        find_groups=cache(lambda: find_copies(matrix, Key(0)) if groups is None else groups),
        find_splits=partial(examples.folds, reader.cv, task, Key(0)) if is_own_split else tuple,
        find_objective=find_objective,
    )
    stored = []
    for layer in layers:
        values = None if layer in schema.layers else layer.fit(table, rows)
        if not layer.features:
            continue
        if layer.supports("cells"):
            stored.append(np.asarray(values, np.float32))
        added = stored[-1] if layer.supports("cells") else layer.forward(matrix)
        rows = replace(rows, added=(*rows.added, added))
    return replace(examples, matrix=np.hstack([matrix, *stored])) if stored else examples

"""Check a `TableLayer`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.data.related import Related
from mgbdt.data.relating import learn_relations
from mgbdt.data.tables import Schema
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import LabelledRows, Objective, TableLayer, TrainingColumns
from mgbdt.runtime import Rows
from mgbdt.specs import LossSpec, TableLayerSpec
from mgbdt.testing.export import check_export
from mgbdt.testing.harness import gaussian, require, subject, through_file, unchanged
from mgbdt.types import HostArray

N_ROWS = 600


def check_table_layer(
    layer: Any, X: Any = None, y: Any = None, related: Mapping[str, Related] | None = None
) -> None:
    """Raise `ConformanceError` unless a table layer meets its interface.

    Parameters
    ----------
    layer : str, dict, TableLayerSpec or type
        The layer.
    X, y : table and array of numbers, optional
        Some hundreds of rows on which it adds features. By default, the target depends on a
        number, a category, a date and a text.
    related : dict of Related, optional
        For a layer with the trait "related". The default rows are their own history.
    """
    if X is None:
        X, y = _example()
        related = {"past": Related(X | {"y": y}, "category", time="date")}
    y = np.asarray(y, np.float64)
    schema = Schema.infer(X)
    table, matrix = schema.aligned(X), schema.read(X)
    table = replace(table, histories=learn_relations(related or {}, schema, table, ()))
    schema = replace(schema, relations=tuple(each.relation for each in table.histories))
    columns = TrainingColumns(schema.columns, table.cells, histories=table.histories)
    rows = _labelled(matrix, y, np.arange(len(y)))

    def apply(fitted: TableLayer[Any], part: slice = slice(None)) -> HostArray:
        is_read = fitted.supports("cells")
        return fitted.read(table.take(part)) if is_read else fitted.forward(matrix[part])

    with subject(TableLayerSpec, layer) as spec, unchanged("A table layer", matrix, y):
        fitted, again, restored, free = (spec.build() for _ in range(4))
        held_out, features = fitted.fit(columns, rows), fitted.features
        require(features, "The layer added no feature. Pass an X and a y on which it does.")
        sources = {at for feature in features for at in feature.sources}
        require(
            all(each.sources for each in features) and sources <= set(range(len(schema.credited))),
            "A feature's sources must be positions of the table's columns.",
        )
        outputs = apply(fitted)
        require(outputs.shape == (len(y), len(features)), "Each output needs a Feature.")
        require(_same(apply(fitted, slice(3, 4)), outputs[3:4]), "Rows must not affect each other.")
        again.fit(columns, rows)
        require(_same(apply(again), outputs), "The same rows must give the same features.")
        restored.restore(through_file(fitted.state()))
        restored.check_relations(schema.relations)
        is_restored = restored.features == features and _same(apply(restored), outputs)
        require(is_restored, "A state must restore the layer as it was.")
        require(all(isinstance(x, str) for x in restored.describe()), "describe gives lines.")

        numbers = [
            at for at, x in enumerate(schema.columns) if at in sources and not x.is_categorical
        ]
        free.fit(replace(columns, excluded=numbers), rows)
        used = {at for feature in free.features for at in feature.sources}
        require(used.isdisjoint(numbers), "No feature may depend on an excluded column.")
        if fitted.supports("cells"):
            require(np.shape(held_out) == outputs.shape, "fit must give the rows' features.")
        _check_hidden_target(spec, columns, rows)
        with suppress(SpecError):  # A layer may refuse either by name.
            check_export(fitted.export, matrix, outputs.astype(np.float32), "the features")
        with suppress(SpecError, DataError):
            spec.build().fit_sample(columns)


def _labelled(matrix: HostArray, y: HostArray, groups: HostArray) -> LabelledRows:
    def objective() -> Objective:
        targets = ((y - y.mean(axis=0)) / y.std(axis=0)).reshape(len(y), -1).astype(np.float32)
        return Objective(LossSpec.parse("squared").build(), targets, Rows(len(y)), 0 * targets)

    return LabelledRows(matrix, (), y, False, np.ones(len(y)), lambda: groups, tuple, objective)


def _check_hidden_target(spec: TableLayerSpec, table: TrainingColumns, rows: LabelledRows) -> None:
    """Add noise to the target of each pair of rows. Their features must not follow that noise."""
    groups = np.arange(len(rows.target)) // 2
    noise = gaussian(len(groups), 1)[groups, 0]
    target = (rows.target.T + rows.target.std() * noise).T
    layer = spec.build()
    added = layer.fit(table, _labelled(rows.matrix, target, groups))
    if layer.features:
        added = np.nan_to_num(added if layer.supports("cells") else layer.forward(rows.matrix))
        leak = noise @ (added - added.mean(axis=0)) / (added.std(axis=0) + 1e-12) / len(noise)
        promise = "A training row's features must not depend on its own or its group's target."
        require(np.abs(leak).max() < 5 / np.sqrt(len(noise)), promise)


def _example() -> tuple[dict[str, HostArray], HostArray]:
    random, pairs = np.random.default_rng(0), np.arange(N_ROWS) // 2
    number, hours = random.normal(size=N_ROWS), random.integers(24 * 90, size=N_ROWS)
    topics = random.choice(["refund", "login"], N_ROWS)
    X: dict[str, HostArray] = {
        "number": number,
        "category": np.char.add("shop ", (pairs % 100).astype(str)),
        "date": np.datetime64("2024-01-01T00", "s") + hours.astype("m8[h]"),
        "text": np.array(
            [f"help with {x} in case {at // 2}, mail {at}" for at, x in enumerate(topics)]
        ),
    }
    return X, number + pairs % 2 + 3.0 * (hours % 24 > 11) + 3.0 * (topics == "refund")


def _same(found: HostArray, expected: HostArray) -> bool:
    return np.array_equal(found, expected, equal_nan=True)

"""A classifier or regressor on some rows, as its report sees it."""

from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.exposure import read_exposure
from mgbdt.data.offsets import add_offset, read_offset
from mgbdt.data.tables import Column
from mgbdt.data.tables.cells import Cells
from mgbdt.errors import SpecError
from mgbdt.estimators.predictors import ClassPredictor
from mgbdt.reporting.grouping import Grouping, Subjects, by_category, by_range, plain_number
from mgbdt.reporting.probe import Probe
from mgbdt.types import HostArray

_HOUR, _DAY = 3600, 86_400


def probe(model: Any, X: Any, offset: Any) -> Probe:
    schema, task, loss = model.schema_, model._task, model._loss
    is_classifier, is_log = isinstance(model, ClassPredictor), loss.link_name == "log"
    if is_classifier and offset is not None:
        raise SpecError("An MGBDTClassifier takes no offset.")
    matrix, table, subject = schema.read(X), schema.aligned(X), model.model_.notes.subject
    subjects = None if subject is None else _number(table.cells(subject))

    def group(at: int, rows: HostArray) -> Grouping | None:
        if at >= len(schema.columns):
            return None
        column, own = schema.columns[at], None if subjects is None else subjects[rows]
        if column.kind != "number" or column.is_categorical:
            return _group(column, matrix[rows, at], own)
        cells = table.cells(at)
        numbers = column.numbers(cells)[rows]
        numbers = numbers.astype(np.float32) if cells.values.dtype == "f4" else numbers
        return by_range(numbers, subjects=own)

    def respond(rows: HostArray, offset: Any) -> HostArray:
        predictions = model._predictions(model._one_hot.encode(rows))
        if offset is not None:
            values = add_offset(task.scaling.decode(predictions), offset, is_log)
            return np.asarray(task.limit(values))
        return np.asarray((task.probabilities if is_classifier else task.decode)(predictions))

    remarks = []
    if loss.outputs not in ("mean", "probabilities"):
        remarks += [f"The {loss.spec.kind!r} loss doesn't aim at the mean, which actual shows."]
    if getattr(model, "class_weight", None) is not None:
        remarks += ["class_weight moves the probabilities away from the classes' real shares."]
    if subject is not None:
        remarks += [
            f"Groups and their ranges allow for the subjects in {schema.columns[subject].name!r}."
        ]
    return Probe(
        schema.credited,
        matrix,
        schema.sources,
        group,
        respond,
        model.predict_proba(X) if is_classifier else model.predict(X, offset),
        classes=model.classes_ if is_classifier else None,
        has_label_sets=is_classifier and model._has_label_sets,
        variance_power=(loss.variance_power or 1.0) if is_log else None,
        exposure=None if schema.exposure is None else read_exposure(schema, X),
        offset=None if offset is None else read_offset(offset, len(matrix), is_log),
        quantiles=None if is_classifier else partial(model.predict_quantiles, X),
        subjects=subjects,
        remarks=remarks,
    )


def _number(cells: Cells) -> HostArray:
    """Each row's subject, known to the model or not. A row without one is a subject of its own."""
    numbers = cells.per_row(np.unique(cells.values.astype(str), return_inverse=True)[1], -1)
    return np.where(numbers < 0, numbers.max(initial=0) + np.cumsum(numbers < 0), numbers)


def _group(column: Column, stored: HostArray, subjects: Subjects) -> Grouping:
    if column.is_categorical:
        levels = column.restore(np.arange(len(column.levels))).tolist()
        return by_category(stored, levels, () if column.holds_times else column.order, subjects)
    if not column.holds_times:
        return by_range(stored, lambda value: str(bool(value)).lower(), subjects)
    seconds = stored.astype(np.float64) + column.scale.offset
    if not column.holds_dates:
        return by_range(
            (seconds / _HOUR).round(6), lambda hours: f"{plain_number(hours)} h", subjects
        )
    return by_range((seconds / _DAY).round(0 if column.kind == "date" else 5), _date, subjects)


def _date(days: float) -> str:
    return str(np.datetime_as_string(np.datetime64(round(days * _DAY / 60), "m"), "auto"))

"""A classifier or regressor on some rows, as its report sees it."""

from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.exposure import read_exposure
from mgbdt.data.offsets import add_offset, read_offset
from mgbdt.data.tables import Column
from mgbdt.errors import SpecError
from mgbdt.estimators.predictors import ClassPredictor
from mgbdt.reporting.grouping import Grouping, by_category, by_range, plain_number
from mgbdt.reporting.probe import Probe
from mgbdt.types import HostArray

_HOUR, _DAY = 3600, 86_400


def probe(model: Any, X: Any, offset: Any) -> Probe:
    schema, task, loss = model.schema_, model._task, model._loss
    is_classifier, is_log = isinstance(model, ClassPredictor), loss.link_name == "log"
    if is_classifier and offset is not None:
        raise SpecError("An MGBDTClassifier takes no offset.")
    matrix = schema.read(X)

    def group(at: int, rows: HostArray) -> Grouping:
        column = schema.columns[at]
        if column.kind != "number" or column.is_categorical:
            return _group(column, matrix[rows, at])
        cells = schema.aligned(X).cells(at)
        numbers = column.numbers(cells)[rows]
        return by_range(numbers.astype(np.float32) if cells.values.dtype == "f4" else numbers)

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
    return Probe(
        [column.name for column in schema.columns],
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
        remarks=remarks,
    )


def _group(column: Column, stored: HostArray) -> Grouping:
    if column.is_categorical:
        levels = column.restore(np.arange(len(column.levels))).tolist()
        return by_category(stored, levels, () if column.holds_times else column.order)
    if not column.holds_times:
        return by_range(stored, lambda value: str(bool(value)).lower())
    seconds = stored.astype(np.float64) + column.scale.offset
    if not column.holds_dates:
        return by_range((seconds / _HOUR).round(6), lambda hours: f"{plain_number(hours)} h")
    return by_range((seconds / _DAY).round(0 if column.kind == "date" else 5), _date)


def _date(days: float) -> str:
    return str(np.datetime_as_string(np.datetime64(round(days * _DAY / 60), "m"), "auto"))

"""`to_onnx`: each kind of estimator's inputs and outputs."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from mgbdt.convex import RegularizedModel
from mgbdt.errors import SpecError
from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.graph import Graph, Value
from mgbdt.interfaces import Task
from mgbdt.interfaces.convex import ForestLeaves
from mgbdt.interfaces.task import NumericTask
from mgbdt.onnx.autoencoder import autoencoder_ports
from mgbdt.onnx.corrected import corrected_outputs
from mgbdt.onnx.models import export, layer_outputs, link
from mgbdt.onnx.tables import encode, read_imported, read_schema
from mgbdt.onnx.writing import Port, import_onnx, write_model
from mgbdt.types import HostArray

LARGE_SPREAD = 10
"""Past this, the order of float32 sums can show in a prediction's fourth decimal."""


def to_onnx(model: Any, example: Any = None) -> Any:
    """An `onnx.ModelProto` that takes the table's raw columns and predicts as `model` does.

    `model` is an MGBDT classifier, regressor, ranker or autoencoder, or what `regularize` gave.
    Only a regularised LightGBM model with categories needs `example`, a frame like its training
    table, as it doesn't record which columns they belong to.
    """
    name, graph = type(model).__name__, Graph()
    is_corrected = isinstance(model, RegularizedModel)
    if not (is_corrected or isinstance(model, MGBDTEstimator)):
        raise SpecError(
            f"Can't export a {name} to ONNX. Only MGBDTClassifier, MGBDTRegressor, "
            "MGBDTRanker, MGBDTAutoencoder and what regularize returns can be exported."
        )
    import_onnx()
    if is_corrected and isinstance(view := model.leaf_view(), ForestLeaves):
        table = read_imported(graph, view.reader, example)
        offset = graph.value(np.float64, "offset") if model.has_offset_ else None
        ports = table.ports if offset is None else [*table.ports, Port("offset", offset)]
        outputs = corrected_outputs(view, table.matrix, offset)
        return write_model(name, ports, outputs, all_exact=True)
    model = model.model_ if is_corrected else model

    check_is_fitted(model)
    if model.schema_.relations:
        raise SpecError(
            "Can't export a model with related= tables, as an ONNX graph can't join them."
        )
    table, task = read_schema(graph, model.schema_), model._task
    inputs = encode(model._one_hot, table.matrix)
    layers = layer_outputs(model.model_, inputs)
    linked = link(model.spec_.build_loss(), layers[-1], task.width)
    all_exact = False
    if isinstance(model, MGBDTAutoencoder):
        outputs = autoencoder_ports(model, table, layers, linked)
    elif not isinstance(task, NumericTask):
        methods = {"label": "decode", "probabilities": "probabilities"}
        methods = methods if is_classifier(model) else {"prediction": "decode"}
        row = model._predictions(np.zeros((1, model._one_hot.width), np.float32))
        outputs = [_port(port, task, method, linked, row) for port, method in methods.items()]
    else:
        numbers = linked.astype(np.float64) * task.scaling.spread + task.scaling.centre
        if model.has_offset_:
            table.ports.append(Port("offset", graph.value(np.float64, "offset")))
            offset = graph.op("Unsqueeze", table.ports[-1].value, [1])
            is_log = model.spec_.build_loss().link_name == "log"
            numbers = numbers * graph.op("Exp", offset) if is_log else numbers + offset
        exposure = (
            None if (at := model.schema_.exposure) is None else table.cells.columns(at, at + 1)
        )
        numbers = numbers if exposure is None else numbers * exposure
        lower, upper = task.limits
        numbers = graph.op("Min", graph.op("Max", numbers, lower), upper)
        if exposure is not None:  # A graph can't refuse a negative or missing one, as Python does.
            numbers = graph.op("Where", graph.op("GreaterOrEqual", exposure, 0.0), numbers, np.nan)
        is_flat = task.is_flat or is_corrected
        all_exact = exposure is not None or task.scaling.spread.max() > LARGE_SPREAD
        outputs = [
            Port("prediction", numbers.take(0))
            if is_flat
            else Port("prediction", numbers, task.width)
        ]
    return write_model(name, table.ports, outputs, all_exact)


def _port(name: str, task: Task[Any], method: str, linked: Value, row: HostArray) -> Port:
    """What one of the task's methods gives. Its answer for one `row` shows how wide that is."""
    _, *width = getattr(task, method)(row).shape
    return Port(name, export(task, method, f"export_{method}", linked), *width)

"""An autoencoder's outputs as ONNX operators. Each function mirrors the method that it names."""

import numpy as np

from mgbdt.data.reconstruction import Reconstruction
from mgbdt.data.tables.categories import UNSEEN
from mgbdt.estimators.autoencoder import MGBDTAutoencoder
from mgbdt.graph import Value
from mgbdt.onnx.tables import GraphTable, encode
from mgbdt.onnx.writing import Port


def autoencoder_ports(
    model: MGBDTAutoencoder, table: GraphTable, layers: list[Value], rebuilt: Value
) -> list[Port]:
    """`transform`, `score_samples` and `reconstruction_error`."""
    errors, layer = cell_errors(model._coding, table, rebuilt), model._layer_number(None)
    if model._detector is None:
        score = -1 * errors.graph.op("ReduceMean", errors, [1], keepdims=0)
    else:
        score = model._detector.export(table).take(0)
    return [
        Port("code", layers[layer], model.model_.widths[layer]),
        Port("score", score),
        Port("reconstruction_error", errors, model.n_features_in_),
    ]


def encode_scaled(coding: Reconstruction, matrix: Value) -> Value:
    """`Reconstruction.encode`."""
    inputs, scaling = encode(coding.one_hot, matrix).astype(np.float64), coding.scaling
    scaled = matrix.graph.op("Clip", (inputs - scaling.centre) / scaling.unit, -1e15, 1e15)
    return scaled.astype(np.float32)


def cell_errors(coding: Reconstruction, table: GraphTable, rebuilt: Value) -> Value:
    """`Reconstruction.errors`."""
    graph, matrix = rebuilt.graph, table.matrix
    varying = rebuilt * (coding.scaling.spread > 0)
    wrong = (encode_scaled(coding, matrix) - varying).astype(np.float64)
    totals = graph.repeat(np.zeros(len(coding.starts)), matrix)
    places = graph.repeat(coding.one_hot.sources, matrix)
    errors = graph.op("ScatterElements", totals, places, wrong * wrong, axis=1, reduction="add")
    errors = graph.op("Where", graph.op("IsNaN", matrix), 0, errors)
    return graph.op("Where", unseen_cells(coding, table), coding.unseen_errors, errors)


def unseen_cells(coding: Reconstruction, table: GraphTable) -> Value:
    graph = table.cells.graph
    return graph.op("And", coding.is_categorical, graph.op("Equal", table.cells, UNSEEN))

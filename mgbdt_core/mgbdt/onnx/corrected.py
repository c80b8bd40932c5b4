"""Another library's corrected forest as ONNX operators."""

import numpy as np

from mgbdt.data.links import MAX_LOG, write_link
from mgbdt.graph import Value
from mgbdt.interfaces.convex import ForestLeaves
from mgbdt.onnx.writing import Port


def corrected_outputs(view: ForestLeaves, inputs: Value, offset: Value | None) -> list[Port]:
    """As `RegularizedModel.predict` and `predict_proba`."""
    graph, link = inputs.graph, view.link
    outputs = graph.forest(view.forest, inputs).astype(np.float64)
    means = graph.op("MatMul", outputs, view.readout)
    if offset is not None:
        slope, shift = view.offset_line
        means = means + (graph.op("Unsqueeze", offset, [1]) * slope + shift)
    means = write_link(link.name, graph, means, view.readout.shape[1], MAX_LOG)
    if link.clips:
        means = graph.op("Min", graph.op("Max", means, link.lower), link.upper)
    if (labels := link.classes) is None:
        return [Port("prediction", means.take(0))]
    if len(labels) == 2:
        best = graph.op("Greater", means.take(0), link.threshold).astype(np.int64)
        means = means * np.array([-1.0, 1.0]) + np.array([1.0, 0.0])
    else:
        best = graph.op("ArgMax", means, dtype=np.int64, axis=1, keepdims=0)
    label = graph.look_up(labels.astype(object) if labels.dtype.kind == "U" else labels, best)
    return [Port("label", label), Port("probabilities", means.astype(np.float32), len(labels))]

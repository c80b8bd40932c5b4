"""A matrix product as ONNX operators."""

from typing import TYPE_CHECKING

import numpy as np

from mgbdt.graph.body import Body
from mgbdt.runtime.linalg import _DEPTH
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.graph.graph import Value


def write(inputs: "Value", matrix: HostArray, exact: bool) -> "Value":
    graph, matrix = inputs.graph, matrix.astype(np.float32)
    if not exact:
        return graph.op("MatMul", inputs, matrix)
    first, *rest = (
        _in_order(inputs.columns(at, at + _DEPTH), matrix[at : at + _DEPTH])
        for at in range(0, len(matrix), _DEPTH)
    )
    return sum(rest, first)


def _in_order(inputs: "Value", matrix: HostArray) -> "Value":
    """One term at a time. In float64 its product is exact, as it is in a fused multiply-add."""
    graph = inputs.graph
    step = type(graph)(graph)
    total, column, weights = step.value(np.float32), step.value(np.float64), step.value(np.float32)
    added = (total.astype(np.float64) + weights.astype(np.float64) * column).astype(np.float32)
    # Rows come last, so that each operator runs along them.
    totals = graph.op(
        "Scan",
        graph.op("Transpose", graph.repeat(np.zeros(matrix.shape[1], np.float32), inputs)),
        graph.op("Transpose", inputs).astype(np.float64),
        matrix[:, :, None],
        body=Body({total: 2, column: 1, weights: 2}, {added: 2}),
        num_scan_inputs=2,
    )
    return graph.op("Transpose", totals)

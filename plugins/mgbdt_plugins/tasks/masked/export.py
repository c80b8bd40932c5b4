"""The anomaly score as ONNX operators. Each function mirrors the method that it names."""

import numpy as np

from mgbdt.interfaces import Value
from mgbdt.onnx.autoencoder import cell_errors, encode_scaled, unseen_cells
from mgbdt.onnx.models import chain_outputs, link
from mgbdt.onnx.tables import GraphTable, encode
from mgbdt_plugins.tasks.masked import anomalies
from mgbdt_plugins.tasks.masked.anomalies import Detector
from mgbdt_plugins.tasks.masked.neighbours import TIE_FLOOR, tie_breaks
from mgbdt_plugins.tasks.masked.network import FARTHEST, MaskedNetwork


def _rebuild(masked: MaskedNetwork, matrix: Value) -> Value:
    """`MaskedNetwork.rebuild`."""
    coding = masked.coding
    outputs = chain_outputs(masked.network, encode(coding.one_hot, matrix))[-1]
    rebuilt = link(masked.network.spec.build_loss(), outputs, coding.width)
    return rebuilt * (coding.scaling.spread > 0)


def _expect(masked: MaskedNetwork, matrix: Value) -> Value:
    """`MaskedNetwork.expect`, with a copy of each row for every mask."""
    graph, masks, sources = matrix.graph, masked.masks, masked.coding.one_hot.sources
    copies = graph.op("Where", masks, np.nan, graph.op("Unsqueeze", matrix, [1]))
    rebuilt = _rebuild(masked, graph.op("Reshape", copies, [-1, masks.shape[1]]))
    places = masks.argmax(axis=0)[sources] * len(sources) + np.arange(len(sources))
    return graph.op("Reshape", rebuilt, [-1, len(masks) * len(sources)]).take(places)


def scores(detector: Detector, table: GraphTable) -> Value:
    """`Detector.scores`, as a column."""
    graph, masked, (middle, step) = table.matrix.graph, detector.filler.network, detector.scales
    gaps = graph.op("IsNaN", table.matrix).astype(np.float64)
    lost = graph.op("Max", _sum(gaps, 1) - 1, 0) / max(len(detector.noise) - 2, 1)
    raised = graph.op("MatMul", graph.op("MatMul", gaps, detector.mask_shares), detector.gap_noise)
    errors = cell_errors(masked.coding, table, _expect(masked, table.matrix))
    misfits = errors / (raised + lost * lost + detector.noise)
    known = 1 - gaps + unseen_cells(masked.coding, table).astype(np.float64)
    mean = _sum(misfits, 1) / graph.op("Max", _sum(known, 1), 1)
    misfit: Value = (graph.op("Log", mean + anomalies.FLOOR) - middle[0]) / step[0]
    if detector.n_neighbours < 1:
        return -1 * misfit
    distance: Value = (_distances(detector, table) - middle[1]) / step[1]
    return -1 * graph.op("Max", misfit - anomalies.CELL_HANDICAP, distance)


def _distances(detector: Detector, table: GraphTable) -> Value:
    """`Detector._distances`, as a column."""
    matrix, masked, points = table.matrix, detector.filler.network, detector.points
    graph, unseen = matrix.graph, unseen_cells(masked.coding, table).astype(np.float64)
    count = detector.n_neighbours
    gaps = graph.op("IsNaN", matrix).take(masked.coding.one_hot.sources)
    rows = graph.op("Where", gaps, _rebuild(masked, matrix), encode_scaled(masked.coding, matrix))
    rows = graph.op("Clip", rows, -FARTHEST, FARTHEST).astype(np.float64) * detector.stretch
    squares = graph.op("MatMul", rows, -2 * points.T) + _sum(rows * rows, 1) + (points**2).sum(1)

    # The neighbours, one at a time: a graph's operators have one output, and TopK has two.
    left, found = (squares + TIE_FLOOR) * tie_breaks(len(points)), []
    for _ in range(count + 1):
        found.append(graph.op("ArgMin", left, dtype=np.int64, axis=1))
        left = graph.op("Where", graph.op("Equal", found[-1], np.arange(len(points))), np.inf, left)
    is_own = graph.op("GatherElements", squares, found[0], axis=1) < detector.own_square
    near = graph.op("Where", is_own, graph.join(found[1:]), graph.join(found[:-1]))

    steps = graph.look_up(points, near) - graph.op("Unsqueeze", rows, [1])
    steps = graph.op("Where", graph.op("Unsqueeze", gaps, [1]), 0, steps)
    # Up to 1.24, onnxruntime fuses Transpose and MatMul into an operator that lacks float64, and
    # its Einsum crashes on an empty batch. So a Gather transposes.
    places = np.arange(count * points.shape[1]).reshape(count, -1)
    transposed = graph.op("Reshape", steps, [-1, places.size]).take(np.ascontiguousarray(places.T))
    gram = graph.op("MatMul", steps, transposed)
    gram = gram + (anomalies.RIDGE * _sum(steps * steps, 1, 2) + anomalies.FLOOR) * np.eye(count)
    # With a border of ones, Gaussian elimination leaves -1ᵀ gram⁻¹ 1 in the corner.
    border = np.pad(np.zeros((count, count)), (0, 1), constant_values=1)
    border[-1, -1] = 0
    rest = graph.op("Pad", gram, [0, 0, 0, 0, 1, 1]) + border
    for at in range(count):
        row = rest.take([at], axis=1)
        rest = rest - rest.take([at], axis=2) * row / row.take([at], axis=2)
    closeness = -1 * rest.take(count, axis=1).take([count])
    reach = graph.op("ReduceMean", graph.look_up(detector.reaches, near), [1])
    squares = 1 / closeness + _sum(unseen * detector.unseen_squares, 1)
    excused = anomalies.LOCAL_SHARE * reach + graph.look_up(detector.excuses, found[0])
    return graph.op("Log", squares) / 2 - excused


def _sum(values: Value, *axes: int) -> Value:
    return values.graph.op("ReduceSum", values, list(axes))

"""A layer of radial basis functions: kernel ridge regression on cluster centres."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.linalg import cho_factor, cho_solve

from mgbdt.errors import DivergenceError
from mgbdt.interfaces import Layer, Target
from mgbdt.onnx import Graph, Value
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.device import to_host
from mgbdt.runtime.linalg import multiply
from mgbdt.runtime.threads import check_cancelled
from mgbdt.specs import LayerSpec
from mgbdt.storage import checked_array
from mgbdt.types import Array, HostArray, State
from mgbdt_plugins.layers.clustering import cluster_means
from mgbdt_plugins.layers.standardiser import Standardiser

_CHUNK_CELLS = 2**18
_SOLVE_ROWS = 8192
_EXCESS, _FLOOR = 1.00001, 5e-6
_SOFTNESS = 0.02
"""About the least probability that regression on class indicators can resolve."""


class RadialLayerSpec(LayerSpec):
    kind: Literal["radial"] = "radial"
    max_centres: PositiveInt = 1024
    rows_per_centre: PositiveInt = 3
    """At least. At 1 the centres may be training rows, which the model file then holds."""
    bandwidth: PositiveFloat = 2.0
    """The kernel is exp(−distance / (this × the typical distance between centres))."""
    penalty: PositiveFloat = 0.005

    def count_parameters(self, n_inputs: int, n_outputs: int) -> int:
        return self.max_centres * (n_inputs + n_outputs)


class RadialLayer(Layer[RadialLayerSpec]):
    """It follows fine local detail that trees and dense blocks smooth over.

    Distances keep the inputs' own scales, so give it inputs whose scales mean something, such as
    another branch's principal directions.
    """

    spec_type = RadialLayerSpec
    traits = frozenset({"closed_form"})

    standardiser: Standardiser | None = None

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        if self.site.n_raw:
            self.standardiser = Standardiser.fit(inputs[:, -self.site.n_raw :], rows, scaled=False)
        self.centres = np.zeros((1, self.site.n_inputs), np.float32)
        self.weights = np.zeros((2, self.site.n_outputs), np.float32)
        self.decay, self.takes_logs = 1.0, False

    def forward(self, inputs: Array) -> Array:
        points = self._points(inputs)
        similarities = map(self._similarity, self._chunks(points))
        parts = [multiply(each, self.weights[:-1]) for each in similarities]
        outputs = np.concatenate(parts) + self.weights[-1]
        if self.takes_logs:
            logs = np.arcsinh(outputs / _SOFTNESS)  # The log of a smooth positive part.
            if self.site.n_outputs == 1:
                outputs = logs - np.arcsinh((1 - outputs) / _SOFTNESS)
            else:
                outputs = logs - logs.mean(axis=1, keepdims=True)
        return self.site.device.put(outputs)

    def step(self, target: Target, key: Key) -> None:
        """Choose centres and solve afresh. For classes, regress on their indicators."""
        objective, weights = target.objective, target.weights
        if objective and objective.loss.supports("classes") and objective.offset is None:
            labels, weights = objective.targets[:, -self.site.n_outputs :], target.rows.weights
            self.takes_logs = True
        else:
            labels = self.forward(target.inputs) + target.step
        points, spec = self._points(target.inputs), self.spec
        size = max(spec.rows_per_centre, -(-len(points) // spec.max_centres))
        self.centres = cluster_means(points, size, key)
        typical = np.sqrt(2 * self.centres.var(axis=0, dtype=np.float64).sum())
        self.decay = float(1 / (spec.bandwidth * typical)) if typical > 1e-15 else 0.0
        weights = np.ones(len(points), np.float32) if weights is None else to_host(weights)
        self.weights = self._solve(points, to_host(labels), weights)

    def export(self, graph: Graph, inputs: Value) -> Value:
        points = self.standardiser.export(graph, inputs) if self.standardiser else inputs
        points = points * self.decay
        lengths = graph.op("ReduceSumSquare", points, [1]) * _EXCESS + _FLOOR
        lifted = graph.join([points, lengths, graph.repeat(np.ones(1, np.float32), points)])
        distances = graph.op("Sqrt", graph.product(lifted, self._lifted_centres()))
        similarities = graph.op("Exp", graph.op("Neg", distances))
        outputs = graph.product(similarities, self.weights[:-1]) + self.weights[-1]
        if not self.takes_logs:
            return outputs
        logs = graph.op("Asinh", outputs / _SOFTNESS)
        if self.site.n_outputs == 1:
            return logs - graph.op("Asinh", (1 - outputs) / _SOFTNESS)
        return logs - graph.op("ReduceMean", logs, [1])

    def state(self) -> State:
        learned = {
            name: getattr(self, name) for name in ("centres", "weights", "decay", "takes_logs")
        }
        return {**learned, "standardiser": self.standardiser and self.standardiser.state()}

    def restore(self, state: State) -> None:
        site, count = self.site, len(state["centres"])
        self.centres = checked_array(state["centres"], (max(count, 1), site.n_inputs))
        self.weights = checked_array(state["weights"], (count + 1, site.n_outputs))
        self.decay, self.takes_logs = abs(float(state["decay"])), bool(state["takes_logs"])
        if site.n_raw:
            self.standardiser = Standardiser.from_state(state["standardiser"], site.n_raw)

    def _points(self, inputs: Array) -> HostArray:
        if self.standardiser:
            inputs = self.standardiser.apply(inputs, self.site.device)
        return to_host(inputs)

    def _chunks(self, points: HostArray) -> list[HostArray]:
        size = max(1, _CHUNK_CELLS // len(self.centres))
        return [points[first : first + size] for first in range(0, len(points), size)]

    def _lifted_centres(self) -> HostArray:
        centres = _lift(self.centres * self.decay)
        centres[:, :-2] *= -2
        return centres[:, [*range(self.site.n_inputs), -1, -2]].T

    def _similarity(self, points: HostArray) -> HostArray:
        squares = multiply(_lift(points * self.decay), self._lifted_centres())
        np.sqrt(squares, out=squares)
        np.exp(np.negative(squares, out=squares), out=squares)
        return squares

    def _solve(self, points: HostArray, labels: HostArray, weights: HostArray) -> HostArray:
        """The weights and, in the last row, a bias. Centring keeps float32 sums accurate."""
        among, mean = self._similarity(self.centres), np.average(labels, 0, weights)
        usual, roots = among.mean(axis=0), np.sqrt(weights)[:, None]
        gram, moments = np.zeros(among.shape), np.zeros((len(among), labels.shape[1]))
        totals = np.zeros(len(among))
        for first in range(0, len(points), _SOLVE_ROWS):
            check_cancelled()
            rows = slice(first, first + _SOLVE_ROWS)
            design = np.concatenate(list(map(self._similarity, self._chunks(points[rows]))))
            design -= usual
            design *= roots[rows]
            gram += design.T @ design
            moments += design.T @ ((labels[rows] - mean) * roots[rows])
            totals += roots[rows, 0] @ design
        shift = totals / weights.sum(dtype=np.float64)
        gram.flat[:: len(gram) + 1] += 2e-7 * np.trace(gram) + 1e-4 * self.spec.penalty
        gram += self.spec.penalty * among - np.outer(shift, totals)
        try:
            solved = cho_solve(cho_factor(gram.T, overwrite_a=True), moments)
        except ValueError as error:
            raise DivergenceError(f"The radial layer has no solution: {error}.") from None
        return np.vstack([solved, mean - (usual + shift) @ solved]).astype(np.float32)


def _lift(points: HostArray) -> HostArray:
    """Append each point's squared length and a 1, so that one product gives squared distances.

    The slight excess keeps those positive, where float32 can't tell distances apart anyway.
    """
    lifted = np.ones((len(points), points.shape[1] + 2), np.float32)
    lifted[:, :-2], lifted[:, -2] = points, np.sum(points * points, axis=1) * _EXCESS + _FLOOR
    return lifted

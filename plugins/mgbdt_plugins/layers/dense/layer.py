"""The dense block as a `Layer`. It computes on the host, wherever its chain's arrays live."""

from itertools import pairwise

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.interfaces import Graph, Layer, Site, Target, Value
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.device import to_host
from mgbdt.storage import checked_array
from mgbdt.types import Array, HostArray, State
from mgbdt_plugins.layers.dense import kernels
from mgbdt_plugins.layers.dense.curves import Curves
from mgbdt_plugins.layers.dense.groups import open_weights
from mgbdt_plugins.layers.dense.monotone import Bounds, reflect, weight_bounds
from mgbdt_plugins.layers.dense.spec import DenseLayerSpec
from mgbdt_plugins.layers.dense.trainer import Trainer, activations

_CHUNK_ROWS = 512


class DenseLayer(Layer[DenseLayerSpec]):
    spec_type = DenseLayerSpec
    traits = frozenset({"differentiable", "monotone", "interactions"})

    weights: list[HostArray]
    curves: Curves | None = None
    _trainer: Trainer | None = None
    _latest: tuple[Array, HostArray] | None = None

    def __init__(self, spec: DenseLayerSpec, site: Site) -> None:
        if site.signs:  # The smooth activation has a dip, and weights of one sign move as one.
            spec = spec.replace(activation="relu", rate=spec.rate / 2)
        if site.interactions and spec.activate_outputs:
            raise SpecError(
                "A 'dense' layer with activate_outputs can't keep interaction_constraints."
            )
        super().__init__(spec, site)

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        if self.site.n_raw:
            raw = slice(-self.site.n_raw, None)
            self.curves = Curves.fit(to_host(inputs)[:, raw], self.spec.waves, self.site.signs[raw])
        random, self.weights = key.generator(), []
        for below, above in self._shapes():
            matrix = random.uniform(-1, 1, (below + 1, above)) / np.sqrt(below)
            matrix[-1] = 0 if self.weights else random.uniform(-0.5, 0.5, above)
            self.weights.append(matrix.astype(np.float32))
        for at, bounds in enumerate(self._bounds()):
            self.weights[at] = reflect(self.weights[at], bounds)

    def read_signs(self) -> tuple[int, ...]:
        signs, n_hidden = self.site.signs, self.site.n_inputs - self.site.n_raw
        if not (signs and self.curves):
            return signs
        return signs[:n_hidden] + self.curves.signs(signs[n_hidden:])

    def read(self, inputs: Array) -> Array:
        return self.site.device.put(self._features(inputs)[:, :-1])

    def forward(self, inputs: Array) -> Array:
        features = self._features(inputs)
        outputs = np.empty((len(features), self.site.n_outputs), np.float32)
        for first in range(0, len(features), _CHUNK_ROWS):
            chunk = slice(first, first + _CHUNK_ROWS)
            steps = zip(self.weights, activations(self.spec), strict=True)
            outputs[chunk] = kernels.predict(features[chunk], steps)
        return self.site.device.put(outputs)

    def backward(self, inputs: Array, gradient: Array) -> Array:
        values, slopes, gradient = self._features(inputs), [], to_host(gradient)
        for matrix, activation in zip(self.weights, activations(self.spec), strict=True):
            values, slope = kernels.forward(values, matrix, activation, kernels.KEEP_ALL)
            slopes.append(slope)
        for matrix, slope in zip(self.weights[::-1], slopes[::-1], strict=True):
            gradient = (gradient * slope) @ matrix[:-1].T
        return self.site.device.put(gradient)

    def step(self, target: Target, key: Key) -> None:
        if self._latest is None or self._latest[0] is not target.inputs:
            self._latest = (target.inputs, self._features(target.inputs))
        self._trainer = self._trainer or Trainer(self.spec, self.weights, self._bounds())
        objective = target.as_objective(self).on_host()
        self.weights = self._trainer.run_epoch(self.weights, self._latest[1], objective, key)

    def export(self, graph: Graph, inputs: Value) -> Value:
        values, ones = self.export_read(graph, inputs), graph.repeat(np.ones(1, np.float32), inputs)
        for matrix, activation in zip(self.weights, activations(self.spec), strict=True):
            values = graph.product(graph.join([values, ones]), matrix)
            if activation == kernels.RELU:
                values = graph.op("Relu", values)
            elif activation == kernels.SMOOTH:
                # Some runtimes only approximate a float32 root.
                root = graph.op("Sqrt", (1 + values * values).astype(np.float64))
                inverse = graph.op("Reciprocal", root.astype(np.float32))
                values = values * (0.5 + 0.5 * values * inverse)
        return values

    def export_read(self, graph: Graph, inputs: Value) -> Value:
        if not self.curves:
            return inputs
        n_hidden = self.site.n_inputs - self.site.n_raw
        curved = self.curves.export(graph, inputs.columns(n_hidden))
        return graph.join([inputs.columns(0, n_hidden), curved]) if n_hidden else curved

    def state(self) -> State:
        return {
            "weights": list(self.weights),
            "curves": self.curves and self.curves.state(),
            "trainer": self._trainer and self._trainer.state(),
        }

    def lean_state(self) -> State:
        return self.state() | {"trainer": self._trainer and self._trainer.lean_state()}

    def restore(self, state: State) -> None:
        if self.site.n_raw:
            self.curves = Curves.from_state(state["curves"], self.site.n_raw)
        self.weights = [
            checked_array(matrix, (below + 1, above))
            for matrix, (below, above) in zip(state["weights"], self._shapes(), strict=True)
        ]
        self._trainer = self._latest = None
        if state["trainer"] is not None:
            self._trainer = Trainer(self.spec, self.weights, self._bounds())
            self._trainer.restore(state["trainer"])

    def _bounds(self) -> list[Bounds]:
        signs, groups, hidden = self.read_signs(), self.site.column_groups, self.spec.hidden
        if not (signs or groups):
            return []
        bounds = weight_bounds(signs or [0] * self._shapes()[0][0], hidden, self.site.n_outputs)
        if groups and self.curves:
            for at, is_open in enumerate(open_weights(groups, self.curves.sources, hidden)):
                bounds[at][0][~is_open] = bounds[at][1][~is_open] = 0
        return bounds

    def _shapes(self) -> list[tuple[int, int]]:
        n_read = self.site.n_inputs - self.site.n_raw + (self.curves.width if self.curves else 0)
        return list(pairwise([n_read, *self.spec.hidden, self.site.n_outputs]))

    def _features(self, inputs: Array) -> HostArray:
        """What the first matrix multiplies, which ends in a column of ones."""
        if self._latest is not None and self._latest[0] is inputs:
            return self._latest[1]
        inputs, n_hidden = to_host(inputs), self.site.n_inputs - self.site.n_raw
        features = np.empty((len(inputs), len(self.weights[0])), np.float32)
        features[:, -1] = 1
        if n_hidden:
            features[:, :n_hidden] = inputs[:, :n_hidden]
        if self.curves:
            features[:, n_hidden:-1] = self.curves.apply(inputs[:, n_hidden:])
        return features

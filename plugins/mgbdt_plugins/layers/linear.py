"""The linear layer."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from mgbdt.interfaces import Graph, Layer, Target, Value
from mgbdt.runtime import HOST, Key, Rows
from mgbdt.runtime.device import to_host
from mgbdt.runtime.linalg import multiply
from mgbdt.specs import LayerSpec
from mgbdt.storage import checked_array
from mgbdt.types import Array, HostArray, State
from mgbdt_plugins.layers.standardiser import Standardiser


class LinearLayerSpec(LayerSpec):
    """A matrix and a bias."""

    kind: Literal["linear"] = "linear"
    rate: PositiveFloat = 0.1
    """The size of the one full-batch gradient step in each epoch."""


class LinearLayer(Layer[LinearLayerSpec]):
    spec_type = LinearLayerSpec
    traits = frozenset({"differentiable", "shards", "monotone", "interactions", "linear"})

    standardiser: Standardiser | None = None

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        n_inputs, n_outputs = self.site.n_inputs, self.site.n_outputs
        start = key.generator().uniform(-1, 1, (n_inputs + 1, n_outputs)) / np.sqrt(n_inputs)
        for row, sign in enumerate(self.site.signs):
            start[row] = sign * np.abs(start[row]) if sign else start[row]
        parameters = self.site.device.put(start.astype(np.float32))
        self.weights, self.bias = parameters[:-1], parameters[-1]
        if self.site.n_raw:
            self.standardiser = Standardiser.fit(inputs[:, -self.site.n_raw :], rows)

    def forward(self, inputs: Array) -> Array:
        product = multiply if self.site.device is HOST else self.site.device.xp.matmul
        return product(self.read(inputs), self.weights) + self.bias

    def backward(self, inputs: Array, gradient: Array) -> Array:
        if self.site.n_outputs == 1:  # BLAS is slow at products over one term.
            return gradient * self.weights[:, 0]
        return gradient @ self.weights.T

    def step(self, target: Target, key: Key) -> None:
        rows, step = target.rows, self.spec.rate * target.step
        if target.curvature is not None:
            step = step * target.curvature[:, None]
        self.weights = self.weights + rows.mean_outer(self.read(target.inputs), step)
        if self.site.signs:
            signs = self.site.device.put(np.array(self.site.signs, np.float32)[:, None])
            self.weights = self.weights * (self.weights * signs >= 0)
        self.bias = self.bias + rows.mean(step).astype(rows.xp.float32)

    def state(self) -> State:
        return {
            "weights": to_host(self.weights),
            "bias": to_host(self.bias),
            "standardiser": self.standardiser and self.standardiser.state(),
        }

    def restore(self, state: State) -> None:
        site = self.site
        weights = checked_array(state["weights"], (site.n_inputs, site.n_outputs))
        self.weights = site.device.put(weights)
        self.bias = site.device.put(checked_array(state["bias"], (site.n_outputs,)))
        if site.n_raw:
            self.standardiser = Standardiser.from_state(state["standardiser"], site.n_raw)

    def export(self, graph: Graph, inputs: Value) -> Value:
        product = graph.product(self.export_read(graph, inputs), to_host(self.weights))
        return product + to_host(self.bias)

    def export_read(self, graph: Graph, inputs: Value) -> Value:
        return self.standardiser.export(graph, inputs) if self.standardiser else inputs

    def linear_map(self) -> HostArray | None:
        return None if self.standardiser else to_host(self.weights)

    def read(self, inputs: Array) -> Array:
        return self.standardiser.apply(inputs, self.site.device) if self.standardiser else inputs

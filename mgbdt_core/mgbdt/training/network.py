"""`Network`: one chain of layers, with the strategy that trains it."""

from typing import Any

from mgbdt.interfaces import Layer, PseudoLabelStrategy, Site
from mgbdt.runtime import HOST, Device
from mgbdt.specs import ModelSpec
from mgbdt.types import Array, State


class Network:
    def __init__(self, spec: ModelSpec, n_inputs: int, device: Device = HOST) -> None:
        """Build the untrained chain of a resolved spec."""
        self.spec, self.n_inputs = spec, n_inputs
        self.layers: list[Layer[Any]] = []
        for index, layer in enumerate(spec.layers):
            if layer.width is None:
                raise ValueError(f"Layer {index} has no width.")
            site = Site(n_inputs, layer.width, index == 0, index == len(spec.layers) - 1, device)
            self.layers.append(layer.build(site))
            n_inputs = layer.width
        self.strategy: PseudoLabelStrategy[Any] = spec.strategy.build(self.layers)
        self.history: dict[str, list[float]] = {}
        self.best_epoch = 0

    @property
    def widths(self) -> list[int]:
        return [layer.site.n_outputs for layer in self.layers]

    def forward(self, inputs: Array, start: int = 0, stop: int | None = None) -> Array:
        """Pass the inputs of layer `start` up through the layers below `stop`."""
        for layer in self.layers[start:stop]:
            inputs = layer.forward(inputs)
        return inputs

    def state(self) -> State:
        return {
            "layers": [layer.state() for layer in self.layers],
            "strategy": self.strategy.state(),
        }

    def restore(self, state: State) -> None:
        for layer, learned in zip(self.layers, state["layers"], strict=True):
            layer.restore(learned)
        self.strategy.restore(state["strategy"])

    def dump(self) -> State:
        """All that a model file keeps."""
        record = {"history": self.history, "best_epoch": self.best_epoch}
        return {"spec": self.spec.to_dict(), **record, **self.state()}

    @classmethod
    def load(cls, spec: ModelSpec, dumped: State, n_inputs: int) -> "Network":
        network = cls(spec, n_inputs)
        network.restore(dumped)
        network.history, network.best_epoch = dict(dumped["history"]), int(dumped["best_epoch"])
        return network

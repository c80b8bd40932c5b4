"""`Network`: one chain of layers, with the strategy that trains it."""

from typing import Any, Self

from mgbdt.data.features import Features
from mgbdt.interfaces import Activations, Layer, PseudoLabelStrategy, Site
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.specs import ChainSpec, ModelSpec
from mgbdt.types import Array, State


class Network:
    """A chain of layers, with its history of losses once it has been trained."""

    def __init__(
        self,
        spec: ChainSpec,
        n_inputs: int,
        device: Device = HOST,
        n_raw: int | None = None,
        features: Features = (),
    ) -> None:
        """Build the untrained chain of a resolved spec, without its feature layers.

        The last `n_raw` inputs, by default all, are the table's, which skip connections carry up.
        """
        self.spec, self.n_raw = spec, n_inputs if n_raw is None else n_raw
        self.layers: list[Layer[Any]] = []
        for index, layer in enumerate(spec.body):
            if layer.width is None:
                raise ValueError(f"Layer {index} has no width.")
            skipped = self.n_raw if layer.skip or index == 0 else 0
            n_below = n_inputs - skipped * (index == 0)
            site = Site(
                n_below + skipped,
                layer.width,
                is_first=index == 0 and skipped == n_inputs,
                is_top=index == len(spec.body) - 1,
                device=device,
                n_skipped=skipped,
                features=features if skipped else (),
                signs=(1,) * n_below + spec.table_signs(skipped) if spec.signs else (),
                interactions=spec.interactions,
            )
            self.layers.append(layer.build(site))
            n_inputs = layer.width
        self.strategy: PseudoLabelStrategy[Any] = spec.strategy.build(self.layers)
        self.history: dict[str, list[float]] = {}
        self.best_epoch = 0

    @classmethod
    def head(cls, spec: ModelSpec, n_columns: int) -> Self:
        """The chain above a model's branches, which reads their scores and perhaps the table."""
        n_raw = n_columns * spec.head_sees_table
        return cls(spec, len(spec.branches) * spec.n_scores + n_raw, n_raw=n_raw)

    @property
    def widths(self) -> list[int]:
        return [layer.site.n_outputs for layer in self.layers]

    def activations(self, inputs: Array) -> Activations:
        return Activations(self.layers, inputs)

    def start(self, activations: Activations, rows: Rows, key: Key) -> None:
        """Give each layer its starting point, from the bottom up, and then the strategy."""
        for index, layer in enumerate(self.layers):
            layer.initialise(activations.inputs(index), rows, key.child("start", index))
        self.strategy.initialise(activations, rows, key.child("start", "strategy"))

    def forward(self, inputs: Array, stop: int | None = None) -> Array:
        """The outputs of the layer below `stop`; by default, of the top layer."""
        values = inputs
        for index, layer in enumerate(self.layers[:stop]):
            values = layer.forward(layer.site.join(values, inputs) if index else values)
        return values

    def backward(self, inputs: Array, gradient: Array) -> Array:
        """Carry a gradient from the scores down to what the first layer reads."""
        activations = self.activations(inputs)
        for index in range(len(self.layers) - 1, 0, -1):
            gradient = self.layers[index].backward_below(activations.inputs(index), gradient)
        return self.layers[0].backward(inputs, gradient)

    def state(self, is_lean: bool = False) -> State:
        return {
            "layers": [layer.lean_state() if is_lean else layer.state() for layer in self.layers],
            "strategy": self.strategy.state(),
        }

    def restore(self, state: State) -> None:
        for layer, learned in zip(self.layers, state["layers"], strict=True):
            layer.restore(learned)
        self.strategy.restore(state["strategy"])

    def dump(self, is_lean: bool = False) -> State:
        """All that a model file keeps."""
        return {"history": self.history, "best_epoch": self.best_epoch, **self.state(is_lean)}

    def load(self, dumped: State) -> Self:
        self.restore(dumped)
        self.history = {name: list(map(float, each)) for name, each in dumped["history"].items()}
        if "train" not in self.history:
            raise ValueError("a chain has no history of its training")
        self.best_epoch = int(dumped["best_epoch"])
        return self

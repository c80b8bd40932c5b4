"""Layers of boosted trees."""

from typing import Literal, TypeVar

from pydantic import NonNegativeInt

from mgbdt.errors import SpecError
from mgbdt.interfaces import Booster, Graph, Layer, Site, Target, Value
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth, LayerSpec
from mgbdt.types import Array, State


class BoostedLayerSpec(LayerSpec, Growth):
    pass


class TreeLayerSpec(BoostedLayerSpec):
    """Boosted trees."""

    kind: Literal["trees"] = "trees"
    start_rounds: NonNegativeInt = 5
    """Rounds fitted to Gaussian noise, as the layer's random starting point."""


class ResidualTreeLayerSpec(BoostedLayerSpec):
    """Boosted trees that are added to the layer's inputs, whose width it keeps."""

    kind: Literal["residual_trees"] = "residual_trees"


SpecType = TypeVar("SpecType", bound=BoostedLayerSpec)


class BoostedLayer(Layer[SpecType]):
    booster: Booster

    def __init__(self, spec: SpecType, site: Site) -> None:
        super().__init__(spec, site)
        self.booster = Booster(
            spec, site.n_inputs, site.n_outputs, site.device, site.signs, site.column_groups
        )

    def step(self, target: Target, key: Key) -> None:
        self.booster.grow(target.inputs, target.step, target.rows, target.weights, key)

    def refresh(self, inputs: Array, outputs: Array) -> Array:
        return self.booster.refresh(inputs, outputs)

    def state(self) -> State:
        return self.booster.state()

    def restore(self, state: State) -> None:
        self.booster.restore(state)


class TreeLayer(BoostedLayer[TreeLayerSpec]):
    """The paper's layer: each output is a sum of trees."""

    spec_type = TreeLayerSpec
    traits = frozenset({"shards", "monotone", "interactions"})

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        if self.spec.start_rounds:
            noise = rows.normal(key.child("noise"), self.site.n_outputs)
            self.booster.grow(inputs, noise, rows, rows.weights, key, self.spec.start_rounds)

    def forward(self, inputs: Array) -> Array:
        return self.booster.predict(inputs)

    def export(self, graph: Graph, inputs: Value) -> Value:
        return graph.forest(self.booster.forest, inputs)


class ResidualTreeLayer(BoostedLayer[ResidualTreeLayerSpec]):
    """Adds trees to its inputs. It starts as the identity, so depth costs nothing at first."""

    spec_type = ResidualTreeLayerSpec
    traits = frozenset({"skip", "shards", "monotone"})

    def __init__(self, spec: ResidualTreeLayerSpec, site: Site) -> None:
        if site.is_first:
            raise SpecError("A residual layer can't come first. Put a 'trees' layer below it.")
        if site.n_inputs - site.n_raw != site.n_outputs:
            raise SpecError(
                f"A residual layer keeps its input's width, {site.n_inputs - site.n_raw}, "
                "but this one has "
                f"width {site.n_outputs}. Make the hidden widths equal."
            )
        super().__init__(spec, site)

    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        pass

    def forward(self, inputs: Array) -> Array:
        return self.booster.predict(inputs, start=self.site.below(inputs))

    def export(self, graph: Graph, inputs: Value) -> Value:
        return graph.forest(self.booster.forest, inputs, inputs.columns(0, self.site.n_outputs))

    def backward(self, inputs: Array, gradient: Array) -> Array:
        return gradient

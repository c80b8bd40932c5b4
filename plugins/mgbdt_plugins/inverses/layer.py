"""Inverse maps that are layers trained to run backwards, as in the paper."""

from abc import abstractmethod
from typing import Any, Literal, TypeVar, cast

from pydantic import NonNegativeFloat, NonNegativeInt

from mgbdt.interfaces import InverseMap, Layer, Site, Target
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth, InverseSpec, LayerSpec
from mgbdt.types import Array, State
from mgbdt_plugins.layers.trees import TreeLayer, TreeLayerSpec


class LayerInverseSpec(InverseSpec):
    """Any layer, trained to run backwards."""

    kind: Literal["layer"] = "layer"
    layer: LayerSpec = "dense"  # type: ignore[assignment]
    """The layer that learns the inverse."""
    noise: NonNegativeFloat = 0.3
    """The standard deviation of the Gaussian noise added to the inverted layer's inputs."""


class TreeInverseSpec(InverseSpec, Growth):
    """Boosted trees, as in the paper."""

    kind: Literal["trees"] = "trees"
    noise: NonNegativeFloat = 0.3
    """The standard deviation of the Gaussian noise added to the layer's inputs."""
    start_rounds: NonNegativeInt = 5
    """Rounds fitted to Gaussian noise, as the map's random starting point."""


SpecType = TypeVar("SpecType", bound=LayerInverseSpec | TreeInverseSpec)


class TrainedInverse(InverseMap[SpecType]):
    """Adds noise to a layer's inputs, and trains a second layer to recover them."""

    def __init__(self, spec: SpecType, site: Site) -> None:
        super().__init__(spec, site)
        self.back = self.build(Site(site.n_outputs, site.n_inputs, device=site.device))

    @abstractmethod
    def build(self, site: Site) -> Layer[Any]:
        """The second layer."""

    def initialise(self, outputs: Array, rows: Rows, key: Key) -> None:
        self.back.initialise(outputs, rows, key)

    def update(self, layer: Layer[Any], inputs: Array, rows: Rows, key: Key) -> None:
        noisy = inputs + self.spec.noise * rows.normal(key.child("noise"), self.site.n_inputs)
        outputs = layer.forward(noisy)
        self.back.step(Target(outputs, noisy - self.invert(outputs), rows), key)

    def invert(self, outputs: Array) -> Array:
        return self.back.forward(outputs)

    def state(self) -> State:
        return self.back.state()

    def restore(self, state: State) -> None:
        self.back.restore(state)


class LayerInverse(TrainedInverse[LayerInverseSpec]):
    spec_type = LayerInverseSpec

    def build(self, site: Site) -> Layer[Any]:
        return cast(Layer[Any], self.spec.layer.build(site))


class TreeInverse(TrainedInverse[TreeInverseSpec]):
    spec_type = TreeInverseSpec
    traits = frozenset({"shards"})

    def build(self, site: Site) -> Layer[Any]:
        settings = {name: getattr(self.spec, name) for name in Growth.model_fields}
        spec = TreeLayerSpec.model_construct(start_rounds=self.spec.start_rounds, **settings)
        return TreeLayer(spec, site)

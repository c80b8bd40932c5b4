"""Any layer as an inverse map, such as the dense one of neural target propagation."""

from typing import Any, Literal

from pydantic import NonNegativeFloat

from mgbdt.interfaces import InverseMap, Layer, Site, Target
from mgbdt.runtime import Key, Rows
from mgbdt.specs import InverseSpec, LayerSpec
from mgbdt.types import Array, State


class LayerInverseSpec(InverseSpec):
    """Any layer, trained to run backwards."""

    kind: Literal["layer"] = "layer"
    layer: LayerSpec = "dense"  # type: ignore[assignment]
    """The layer that learns the inverse."""
    noise: NonNegativeFloat = 0.3
    """The standard deviation of the Gaussian noise added to the inverted layer's inputs."""


class LayerInverse(InverseMap[LayerInverseSpec]):
    spec_type = LayerInverseSpec

    def __init__(self, spec: LayerInverseSpec, site: Site) -> None:
        super().__init__(spec, site)
        self.back: Layer[Any] = spec.layer.build(
            Site(site.n_outputs, site.n_inputs, device=site.device)
        )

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

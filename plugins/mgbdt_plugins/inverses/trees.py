"""The paper's inverse map: boosted trees, trained with noise injection."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt

from mgbdt.interfaces import Booster, InverseMap, Layer, Site
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth, InverseSpec
from mgbdt.types import Array, State


class TreeInverseSpec(InverseSpec, Growth):
    """Boosted trees, as in the paper."""

    kind: Literal["trees"] = "trees"
    noise: NonNegativeFloat = 0.3
    """The standard deviation of the Gaussian noise added to the layer's inputs."""
    start_rounds: NonNegativeInt = 5
    """Rounds fitted to Gaussian noise, as the map's random starting point."""


class TreeInverse(InverseMap[TreeInverseSpec]):
    spec_type = TreeInverseSpec
    traits = frozenset({"shards"})

    def __init__(self, spec: TreeInverseSpec, site: Site) -> None:
        super().__init__(spec, site)
        self.booster = Booster(spec, site.n_outputs, site.n_inputs, site.device)

    def initialise(self, outputs: Array, rows: Rows, key: Key) -> None:
        if self.spec.start_rounds:
            noise = rows.normal(key.child("noise"), self.site.n_inputs)
            self.booster.grow(outputs, noise, rows, rows.weights, key, self.spec.start_rounds)

    def update(self, layer: Layer[Any], inputs: Array, rows: Rows, key: Key) -> None:
        noisy = inputs + self.spec.noise * rows.normal(key.child("noise"), self.site.n_inputs)
        outputs = layer.forward(noisy)
        self.booster.grow(outputs, noisy - self.invert(outputs), rows, rows.weights, key)

    def invert(self, outputs: Array) -> Array:
        return self.booster.predict(outputs)

    def state(self) -> State:
        return self.booster.state()

    def restore(self, state: State) -> None:
        self.booster.restore(state)

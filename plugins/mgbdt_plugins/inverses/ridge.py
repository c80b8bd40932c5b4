"""A linear inverse map, refitted in closed form in each epoch."""

from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.interfaces import InverseMap, Layer
from mgbdt.runtime import Key, Rows
from mgbdt.runtime.device import to_host
from mgbdt.specs import InverseSpec
from mgbdt.storage import checked_array
from mgbdt.types import Array, State


class RidgeInverseSpec(InverseSpec):
    """A linear map, refitted in each epoch."""

    kind: Literal["ridge"] = "ridge"
    noise: NonNegativeFloat = 0.3
    """The standard deviation of the Gaussian noise added to the layer's inputs."""
    penalty: PositiveFloat = 1e-2
    """The ridge penalty, as a share of the outputs' mean variance."""


class RidgeInverse(InverseMap[RidgeInverseSpec]):
    spec_type = RidgeInverseSpec
    traits = frozenset({"shards"})

    def initialise(self, outputs: Array, rows: Rows, key: Key) -> None:
        self.weights = np.zeros((self.site.n_outputs, self.site.n_inputs), np.float32)
        self.bias = np.zeros(self.site.n_inputs, np.float32)

    def update(self, layer: Layer[Any], inputs: Array, rows: Rows, key: Key) -> None:
        noisy = inputs + self.spec.noise * rows.normal(key.child("noise"), self.site.n_inputs)
        outputs = layer.forward(noisy)
        centre = rows.mean(outputs)
        centred = outputs - centre
        covariance = to_host(rows.mean_outer(centred, centred))
        ridge = self.spec.penalty * np.trace(covariance) / len(covariance) + 1e-12
        weights = np.linalg.solve(
            covariance + ridge * np.eye(len(covariance)), to_host(rows.mean_outer(centred, noisy))
        )
        self.weights = weights.astype(np.float32)
        self.bias = (to_host(rows.mean(noisy)) - to_host(centre) @ weights).astype(np.float32)

    def invert(self, outputs: Array) -> Array:
        return outputs @ self.site.device.put(self.weights) + self.site.device.put(self.bias)

    def state(self) -> State:
        return {"weights": self.weights, "bias": self.bias}

    def restore(self, state: State) -> None:
        self.weights = checked_array(state["weights"], (self.site.n_outputs, self.site.n_inputs))
        self.bias = checked_array(state["bias"], (self.site.n_inputs,))

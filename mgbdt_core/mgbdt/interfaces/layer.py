"""`Layer`: maps inputs to outputs, and takes one step toward a target."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TypeVar

from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.loss import Objective
from mgbdt.runtime import HOST, Device, Key, Rows
from mgbdt.specs import LayerSpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=LayerSpec)


@dataclass(frozen=True)
class Site:
    """A layer's place in its chain."""

    n_inputs: int
    n_outputs: int
    is_first: bool = False
    """The first layer reads the table, so its inputs have any scale, and may be NaN or ±inf."""
    is_top: bool = False
    device: Device = HOST


@dataclass(frozen=True)
class Target:
    """Asks a layer to move its outputs on `inputs` by `step`, toward its pseudo-labels."""

    inputs: Array
    step: Array
    rows: Rows
    curvature: Array | None = None
    """How much each row's step matters, beyond its sample weight."""
    objective: Objective | None = None
    """Given to the top layer, which may minimise it directly."""

    @property
    def weights(self) -> Array | None:
        return self.rows.weights if self.curvature is None else self.rows.weigh(self.curvature)


class Layer(Learner[SpecType]):
    """Traits:

    - `"differentiable"`: `backward` is the exact gradient.
    - `"skip"`: outputs are the inputs plus a correction, and `backward` follows that path.
    - `"shards"`: it combines rows only through `Rows`.

    Arrays are float32 and live on `site.device`. Never change one that you are given.
    """

    def __init__(self, spec: SpecType, site: Site) -> None:
        """Raise `SpecError` if the spec doesn't suit the site."""
        super().__init__(spec)
        self.site = site

    @abstractmethod
    def initialise(self, inputs: Array, rows: Rows, key: Key) -> None:
        """Set the starting point."""

    @abstractmethod
    def forward(self, inputs: Array) -> Array:
        """The outputs. A row's outputs depend on that row alone."""

    @abstractmethod
    def step(self, target: Target, key: Key) -> None:
        """Learn for one epoch."""

    def refresh(self, inputs: Array, outputs: Array) -> Array:
        """`forward(inputs)`, given what that was just before the latest step."""
        return self.forward(inputs)

    def backward(self, inputs: Array, gradient: Array) -> Array:
        """Carry a gradient from the outputs to the inputs."""
        raise NotImplementedError(f"The {self.spec.kind!r} layer passes no gradient.")

    @classmethod
    def passes_gradients(cls) -> bool:
        return cls.supports("differentiable") or cls.supports("skip")

"""`InverseMap`: learns to map a layer's outputs back to its inputs."""

from abc import abstractmethod
from typing import Any, TypeVar

from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.layer import Layer, Site
from mgbdt.runtime import Key, Rows
from mgbdt.specs import InverseSpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=InverseSpec)


class InverseMap(Learner[SpecType]):
    """`site` is that of the layer to invert. Trait: `"shards"`, as for `Layer`."""

    def __init__(self, spec: SpecType, site: Site) -> None:
        super().__init__(spec)
        self.site = site

    def initialise(self, outputs: Array, rows: Rows, key: Key) -> None:
        """Set the starting point, given the layer's first outputs."""

    @abstractmethod
    def update(self, layer: Layer[Any], inputs: Array, rows: Rows, key: Key) -> None:
        """Learn for one epoch to invert `layer` around `inputs`."""

    @abstractmethod
    def invert(self, outputs: Array) -> Array:
        """Inputs that would give about these outputs."""

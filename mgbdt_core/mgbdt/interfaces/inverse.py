"""`InverseMap`: learns to map a layer's outputs back to its inputs."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, TypeVar, get_args

from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.layer import Layer, Site
from mgbdt.runtime import Key, Rows
from mgbdt.specs import InverseSpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=InverseSpec)
InverseTrait = Literal["shards"]


class InverseMap(Learner[SpecType]):
    """`site` is that of the layer to invert. Trait: `"shards"`, as for `Layer`."""

    known_traits = get_args(InverseTrait)
    traits: ClassVar[frozenset[InverseTrait]] = frozenset()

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

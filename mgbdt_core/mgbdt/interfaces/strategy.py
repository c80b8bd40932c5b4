"""`PseudoLabelStrategy`: turns the loss into a target for every layer."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, TypeVar, get_args

from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.layer import Layer, Target
from mgbdt.interfaces.loss import Objective
from mgbdt.runtime import Key, Rows
from mgbdt.specs import StrategySpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=StrategySpec)
StrategyTrait = Literal["shards"]


class Activations:
    """Every layer's current inputs and outputs on some rows, computed only when asked for."""

    def __init__(self, layers: Sequence[Layer[Any]], table: Array) -> None:
        self._layers = layers
        self._inputs, self._outputs = [table], list[Array]()

    def inputs(self, index: int) -> Array:
        """A layer's inputs, counting layers from 0."""
        while (next_up := len(self._inputs)) <= index:
            self._inputs.append(self.join(next_up, self.outputs(next_up - 1)))
        return self._inputs[index]

    def outputs(self, index: int) -> Array:
        """A layer's outputs."""
        while (next_up := len(self._outputs)) <= index:
            self._outputs.append(self._layers[next_up].forward(self.inputs(next_up)))
        return self._outputs[index]

    @property
    def scores(self) -> Array:
        """The top layer's outputs."""
        return self.outputs(len(self._layers) - 1)

    def join(self, index: int, below: Array) -> Array:
        """An upper layer's inputs, if the layer below gave `below`. A skip adds the table."""
        return self._layers[index].site.join(below, self._inputs[0])

    def moved(self, index: int) -> None:
        """Catch up with the step that a layer just took. The training loop calls this."""
        del self._inputs[index + 1 :]
        if index < len(self._outputs):
            moved = self._layers[index].refresh(self._inputs[index], self._outputs[index])
            self._outputs[index:] = [moved]


class PseudoLabelStrategy(Learner[SpecType]):
    """Trait: `"shards"`, as for `Layer`."""

    known_traits = get_args(StrategyTrait)
    traits: ClassVar[frozenset[StrategyTrait]] = frozenset()

    def __init__(self, spec: SpecType, layers: Sequence[Layer[Any]]) -> None:
        """Raise `SpecError` if this strategy can't train these layers."""
        super().__init__(spec)
        self.layers = layers

    def initialise(self, activations: Activations, rows: Rows, key: Key) -> None:
        """Set the starting point, once the layers have theirs."""

    @abstractmethod
    def targets(self, activations: Activations, objective: Objective, key: Key) -> Iterator[Target]:
        """Yield one epoch's target for each layer, from the bottom up.

        Each layer steps before the next target is asked for, and `activations` follows it.
        """

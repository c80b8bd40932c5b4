"""`PseudoLabelStrategy`: turns the loss into a target for every layer."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from mgbdt.interfaces.component import Learner
from mgbdt.interfaces.layer import Layer, Target
from mgbdt.interfaces.loss import Objective
from mgbdt.runtime import Key, Rows
from mgbdt.specs import StrategySpec
from mgbdt.types import Array

SpecType = TypeVar("SpecType", bound=StrategySpec)


class Activations:
    """Every layer's current inputs and outputs on some rows, computed only when asked for."""

    def __init__(self, layers: Sequence[Layer[Any]], table: Array) -> None:
        self._layers = layers
        self._known = [table]

    def inputs(self, index: int) -> Array:
        while len(self._known) <= index:
            self._known.append(self._layers[len(self._known) - 1].forward(self._known[-1]))
        return self._known[index]

    def outputs(self, index: int) -> Array:
        return self.inputs(index + 1)

    @property
    def scores(self) -> Array:
        return self.inputs(len(self._layers))

    def moved(self, index: int) -> None:
        """Catch up with the step that a layer just took. The training loop calls this."""
        if index + 1 < len(self._known):
            inputs, outputs = self._known[index : index + 2]
            self._known[index + 1 :] = [self._layers[index].refresh(inputs, outputs)]


class PseudoLabelStrategy(Learner[SpecType]):
    """Trait: `"shards"`, as for `Layer`."""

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

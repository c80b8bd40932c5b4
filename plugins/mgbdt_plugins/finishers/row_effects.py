"""The random effects that models of file format 2 may hold."""

from typing import Literal

from mgbdt.data.lookups import Lookups
from mgbdt.errors import SpecError
from mgbdt.interfaces import Finisher, Graph, TrainedModel, Value
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec
from mgbdt.types import HostArray, State


class RowEffectsSpec(FinisherSpec):
    """Only in models saved by release 0.2: moves the scores of rows that repeat a training row."""

    kind: Literal["row_effects"] = "row_effects"


class RowEffects(Finisher[RowEffectsSpec]):
    spec_type = RowEffectsSpec
    traits = frozenset({"table"})

    def fit(self, model: TrainedModel, key: Key) -> None:
        raise SpecError("'row_effects' only serves saved models. Name a column with subject=.")

    def apply(self, scores: HostArray, inputs: HostArray) -> HostArray:
        return scores + self.effects.apply(inputs)

    def export(self, graph: Graph, scores: Value, inputs: Value) -> Value:
        return sum(self.effects.export(graph, inputs), scores)

    def slope(self) -> float:
        return 1.0

    def state(self) -> State:
        return self.effects.state()

    def restore(self, state: State) -> None:
        self.effects = Lookups.from_state(state, self.n_inputs)
        if len(self.effects.trees) != 1 or self.effects.width != self.n_scores:
            raise ValueError("the random effects don't match the scores")

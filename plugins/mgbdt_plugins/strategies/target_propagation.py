"""Pseudo-labels carried down through learned inverse maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, PositiveFloat

from mgbdt.interfaces import (
    Activations,
    InverseMap,
    Layer,
    Objective,
    PseudoLabelStrategy,
    Site,
    Target,
)
from mgbdt.runtime import Key, Rows
from mgbdt.specs import InverseSpec, StrategySpec
from mgbdt.types import Array, State


class InvertingSpec(StrategySpec):
    alpha: PositiveFloat = 1.0
    """The step size: the top layer's target is its output minus this times the loss's gradient."""
    inverse: InverseSpec = "trees"  # type: ignore[assignment]
    """The inverse map of each layer that names none of its own."""


class TargetPropagationSpec(InvertingSpec):
    """Learned inverse maps carry the top layer's pseudo-label down, as in the paper."""

    kind: Literal["target_propagation"] = "target_propagation"


class DifferenceTargetPropagationSpec(InvertingSpec):
    """Target propagation in which each inverse's own error cancels."""

    kind: Literal["difference_target_propagation"] = "difference_target_propagation"
    damping: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of the step that each inverse passes on. Undamped steps grow with depth."""


SpecType = TypeVar("SpecType", bound=InvertingSpec)


class _Below(Layer[Any]):
    """A layer as a function of the layer below alone. The table, if it skips in, is held fixed."""

    def __init__(self, layer: Layer[Any], table: Array) -> None:
        super().__init__(layer.spec, self.site_of(layer))
        self._layer, self._table = layer, table

    @staticmethod
    def site_of(layer: Layer[Any]) -> Site:
        return replace(layer.site, n_inputs=layer.site.n_inputs - layer.site.n_raw, n_skipped=0)

    def forward(self, inputs: Array) -> Array:
        return self._layer.forward(self._layer.site.join(inputs, self._table))

    def initialise(self, *_: Any) -> None:
        raise TypeError("An inverse map may not initialise its layer.")

    def step(self, *_: Any) -> None:
        raise TypeError("An inverse map may not train its layer.")


class InvertingStrategy(PseudoLabelStrategy[SpecType]):
    def __init__(self, spec: SpecType, layers: Sequence[Layer[Any]]) -> None:
        super().__init__(spec, layers)
        top = layers[-1]
        self.top_uses_gradient = top.supports("differentiable") and top.spec.inverse is None
        self.inverses: dict[int, InverseMap[Any]] = {
            index: (layers[index].spec.inverse or spec.inverse).build(_Below.site_of(layers[index]))
            for index in range(1, len(layers) - self.top_uses_gradient)
        }

    def initialise(self, activations: Activations, rows: Rows, key: Key) -> None:
        for index, inverse in self.inverses.items():
            inverse.initialise(activations.outputs(index), rows, key.child(index))

    def targets(self, activations: Activations, objective: Objective, key: Key) -> Iterator[Target]:
        rows, top = objective.rows, len(self.layers) - 1

        def descent() -> Array:
            step = -self.spec.alpha * objective.gradient(activations.scores)
            if objective.loss.link_name == "log":  # Its gradient has no bound, so steps would grow.
                return step / rows.xp.maximum(objective.curvature(activations.scores), 1)[:, None]
            return step

        labels = {top: activations.scores + descent()}
        for index in range(top, 0, -1):
            layer, below = self.layers[index], activations.outputs(index - 1)
            if inverse := self.inverses.get(index):
                inverse.update(_Below(layer, activations.inputs(0)), below, rows, key.child(index))
                outputs = activations.outputs(index)
                labels[index - 1] = self.carry_down(inverse, labels[index], below, outputs)
            else:
                step = layer.backward_below(activations.inputs(index), descent())
                labels[index - 1] = below + step

        for index in range(top):
            step = labels.pop(index) - activations.outputs(index)
            yield Target(activations.inputs(index), step, rows)
        step = descent() if self.top_uses_gradient else labels[top] - activations.scores
        yield Target(activations.inputs(top), step, rows, objective=objective)

    def carry_down(
        self, inverse: InverseMap[Any], labels: Array, inputs: Array, outputs: Array
    ) -> Array:
        """The pseudo-labels for a layer's inputs, given those for its outputs."""
        return inverse.invert(labels)

    def state(self) -> State:
        return {"inverses": [inverse.state() for inverse in self.inverses.values()]}

    def restore(self, state: State) -> None:
        for inverse, learned in zip(self.inverses.values(), state["inverses"], strict=True):
            inverse.restore(learned)


class TargetPropagation(InvertingStrategy[TargetPropagationSpec]):
    """The paper's rule: z[j-1] = G[j](z[j])."""

    spec_type = TargetPropagationSpec
    traits = frozenset({"shards"})


class DifferenceTargetPropagation(InvertingStrategy[DifferenceTargetPropagationSpec]):
    """z[j-1] = o[j-1] + damping · (G[j](z[j]) − G[j](o[j])), in which G's own error cancels."""

    spec_type = DifferenceTargetPropagationSpec
    traits = frozenset({"shards"})

    def carry_down(
        self, inverse: InverseMap[Any], labels: Array, inputs: Array, outputs: Array
    ) -> Array:
        return inputs + self.spec.damping * (inverse.invert(labels) - inverse.invert(outputs))

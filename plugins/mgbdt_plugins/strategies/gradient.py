"""Targets from the loss's gradient, carried down through differentiable layers and skip paths."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import NonNegativeFloat

from mgbdt.errors import SpecError
from mgbdt.interfaces import Activations, Layer, Objective, PseudoLabelStrategy, Target
from mgbdt.runtime import Key
from mgbdt.specs import StrategySpec
from mgbdt.types import Array


class GradientSpec(StrategySpec):
    """The loss's gradient is carried down. Every layer but the first must pass it."""

    kind: Literal["gradient"] = "gradient"
    newton: bool = True
    """Size each row's step by the loss's curvature there, and weigh the row by it."""
    noise: NonNegativeFloat = 1.0
    """A residual layer learns on its inputs plus Gaussian noise of this many times their spread.

    Its inputs have already fitted the training labels, so without noise it would overfit too.
    """


class GradientStrategy(PseudoLabelStrategy[GradientSpec]):
    """Each layer gets a fresh gradient, taken after the layers below it have moved."""

    spec_type = GradientSpec
    traits = frozenset({"shards"})

    def __init__(self, spec: GradientSpec, layers: Sequence[Layer[Any]]) -> None:
        super().__init__(spec, layers)
        for index, layer in enumerate(layers[1:], 1):
            if not layer.passes_gradients():
                raise SpecError(
                    f"layers.{index}: no gradient passes through a {layer.spec.kind!r} layer. "
                    "Use 'residual_trees' there, or the 'target_propagation' strategy."
                )

    def targets(self, activations: Activations, objective: Objective, key: Key) -> Iterator[Target]:
        rows, count = objective.rows, len(self.layers)
        for index, layer in enumerate(self.layers):
            if layer.supports("skip") and self.spec.noise > 0:
                below = layer.site.below(activations.inputs(index))
                spread = (self.spec.noise * rows.spread(below)).astype(rows.xp.float32)
                noisy = below + spread * rows.normal(key.child(index), below.shape[1])
                inputs, scores = self._pass_up(index, noisy, activations)
            else:
                inputs = [activations.inputs(upper) for upper in range(index, count)]
                scores = activations.scores
            yield self._target(index, inputs, scores, objective)

    def _pass_up(
        self, index: int, values: Array, activations: Activations
    ) -> tuple[list[Array], Array]:
        """The inputs of a layer and those above, and the scores. Upper residuals are skipped."""
        inputs = []
        for upper, layer in enumerate(self.layers[index:], index):
            inputs.append(activations.join(upper, values))
            if upper == index or not layer.supports("skip"):
                values = layer.forward(inputs[-1])
        return inputs, values

    def _target(
        self, index: int, inputs: list[Array], scores: Array, objective: Objective
    ) -> Target:
        rows = objective.rows
        descent = step = -objective.gradient(scores)
        for upper in range(len(self.layers) - 1, index, -1):
            step = self.layers[upper].backward_below(inputs[upper - index], step)
        top_objective = objective if self.layers[index].site.is_top else None
        if not self.spec.newton or self.layers[index].supports("differentiable"):
            return Target(inputs[0], step, rows, objective=top_objective)

        curvature = objective.curvature(scores)
        divisor = curvature[:, None]
        if step is not descent:
            # The layers above stretch a step by about this much on its way back to the scores.
            sizes = [
                float(rows.mean(rows.xp.einsum("ij,ij->i", each, each))) for each in (step, descent)
            ]
            divisor = divisor * (sizes[0] / sizes[1] if min(sizes) > 0 else 1.0)
        return Target(inputs[0], step / divisor, rows, curvature, top_objective)

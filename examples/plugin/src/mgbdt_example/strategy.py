"""A strategy that wraps another, and limits how far any one row may pull."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import PositiveFloat

from mgbdt.interfaces import Activations, Layer, Objective, PseudoLabelStrategy, Target
from mgbdt.runtime import Key, Rows
from mgbdt.specs import StrategySpec
from mgbdt.types import State


class ClippedSpec(StrategySpec):
    """Another strategy, with its longest steps shortened."""

    kind: Literal["clipped"] = "clipped"
    inner: StrategySpec = "gradient"  # type: ignore[assignment]
    """Any installed strategy: a field of a family's type takes a name or a table."""
    limit: PositiveFloat = 2.0
    """The longest step, as a multiple of the mean length."""


class ClippedStrategy(PseudoLabelStrategy[ClippedSpec]):
    spec_type = ClippedSpec

    def __init__(self, spec: ClippedSpec, layers: Sequence[Layer[Any]]) -> None:
        super().__init__(spec, layers)
        self.inner: PseudoLabelStrategy[Any] = spec.inner.build(layers)

    def initialise(self, activations: Activations, rows: Rows, key: Key) -> None:
        self.inner.initialise(activations, rows, key)

    def targets(self, activations: Activations, objective: Objective, key: Key) -> Iterator[Target]:
        xp = objective.rows.xp
        for target in self.inner.targets(activations, objective, key):
            lengths = xp.linalg.norm(target.step, axis=1)
            longest = self.spec.limit * float(target.rows.mean(lengths))
            shares = longest / xp.maximum(lengths, max(longest, 1e-30))
            yield replace(target, step=target.step * shares[:, None])

    def state(self) -> State:
        return self.inner.state()

    def restore(self, state: State) -> None:
        self.inner.restore(state)

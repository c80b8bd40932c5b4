"""What a regularizer is given, what it answers, and the solved result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mgbdt.convex.expressions import Expression, Values
from mgbdt.convex.kernel import KernelView
from mgbdt.convex.problem import Problem
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State


@dataclass(frozen=True, eq=False)
class Sample:
    """A fitted model's kernel on some rows, and what is known of their targets."""

    view: KernelView
    y: HostArray
    """Numbers, numbers with NaN, or (rows, 2) bounds, as the regularizer's traits ask."""
    weights: HostArray
    """Row weights whose mean, where they aren't zero, is 1."""
    graph: Callable[[int], Any]
    """The user's graph, or else one that joins each row to this many neighbours."""

    @property
    def spread(self) -> float:
        """The usual size of a correction, for `Problem.scale`."""
        known = np.concatenate([self.y[np.isfinite(self.y)], self.view.predictions])
        size = abs(known).max()
        return float(max(known.std(), 1e-6 * size) or 1.0)


@dataclass(frozen=True, eq=False)
class Statement:
    problem: Problem
    change: Expression
    """What to add to each leaf."""
    delta_y: Expression | None = None
    """One entry for each row."""
    delta_z: Expression | None = None
    """One entry for each leaf."""
    findings: Callable[[Values], Mapping[str, HostArray]] = lambda values: {}
    """Named vectors to report, such as the suspect rows."""


@dataclass(frozen=True, eq=False)
class Solution:
    objective: float
    solver: str
    delta_y: HostArray
    """Zeros if the problem has no such unknown, as is `delta_z`."""
    delta_z: HostArray
    findings: Mapping[str, HostArray] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """Always `"optimal"`: any other outcome raises a `SolverError`."""
        return "optimal"

    def state(self) -> State:
        return {**vars(self), "findings": dict(self.findings)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        def vector(value: Any, dtype: type = np.float64) -> HostArray:
            return checked_array(value, (len(value),), dtype)

        findings = {name: vector(part, part.dtype.type) for name, part in state["findings"].items()}
        deltas = vector(state["delta_y"]), vector(state["delta_z"])
        return cls(float(state["objective"]), str(state["solver"]), *deltas, findings)

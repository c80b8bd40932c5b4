"""What a regularizer is given, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.interfaces.convex.expressions import Expression, Values
from mgbdt.interfaces.convex.kernel import KernelView
from mgbdt.interfaces.convex.problem import Problem
from mgbdt.types import HostArray


@dataclass(frozen=True, eq=False)
class Observations:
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

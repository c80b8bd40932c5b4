"""`Solution`: what a solve found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State


@dataclass(frozen=True, eq=False)
class Solution:
    objective: float
    solver: str
    delta_y: HostArray
    """Zeros if the problem has no such unknown, as is `delta_z`. It is empty in a loaded model,
    as the training labels can be worked out from it."""
    delta_z: HostArray
    findings: Mapping[str, HostArray] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """Always `"optimal"`: any other outcome raises a `SolverError`."""
        return "optimal"

    def state(self) -> State:
        kept = {name: vars(self)[name] for name in ("objective", "solver", "delta_z")}
        return kept | {"findings": dict(self.findings)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        def vector(value: Any, dtype: type = np.float64) -> HostArray:
            return checked_array(value, (len(value),), dtype)

        findings = {name: vector(part, part.dtype.type) for name, part in state["findings"].items()}
        deltas = np.empty(0), vector(state["delta_z"])
        return cls(float(state["objective"]), str(state["solver"]), *deltas, findings)

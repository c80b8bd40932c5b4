"""`Location`: estimates of the centre of each row's distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mgbdt.censored.linear import Linear
from mgbdt.estimators.growing import restore_ensemble
from mgbdt.leaves.view import LeafView
from mgbdt.types import HostArray, State


@dataclass(frozen=True, eq=False)
class Location:
    linear: Linear
    ensembles: tuple[LeafView, ...]
    """They see the linear score as one more column."""

    def __call__(self, inputs: HostArray) -> HostArray:
        """A column for the linear score, and one for each ensemble."""
        score = self.linear(inputs)
        scored = with_column(inputs, score)
        return np.column_stack([score, *(trees.predict(scored) for trees in self.ensembles)])

    def state(self) -> State:
        ensembles = [trees.state() for trees in self.ensembles]
        return {"linear": self.linear.coefficients, "ensembles": ensembles}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        ensembles = tuple(restore_ensemble(part, n_inputs + 1, 1) for part in state["ensembles"])
        return cls(Linear.restore(state, "linear", n_inputs), ensembles)


def with_column(inputs: HostArray, column: HostArray) -> HostArray:
    return np.column_stack([inputs, column.astype(np.float32)])

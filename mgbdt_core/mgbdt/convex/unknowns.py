"""`Unknowns`: what a user's cvxpy constraints are written in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex.expressions import Expression
from mgbdt.interfaces.convex.leaf_table import LeafTable
from mgbdt.interfaces.convex.operators import Matrix, indicators
from mgbdt.interfaces.convex.statement import Observations, Statement


@dataclass(frozen=True)
class Unknowns:
    """Each attribute is a cvxpy expression, in the target's units."""

    _data: Observations
    _statement: Statement
    _lift: Callable[[Expression], Any]

    @property
    def delta_y(self) -> Any:
        return self._lifted(self._statement.delta_y, "Δy")

    @property
    def delta_z(self) -> Any:
        return self._lifted(self._statement.delta_z, "Δz")

    @property
    def prediction(self) -> Any:
        """The corrected model's prediction for each row of X."""
        return self._lift(self._data.view.predicted(self._statement.change))

    @property
    def nu(self) -> Any:
        """Each row's distance from its target or interval. It is zero without a label."""
        import cvxpy

        y, prediction = self._data.y, self.prediction
        gaps = [
            cvxpy.multiply(sign * np.isfinite(end), prediction - np.where(np.isfinite(end), end, 0))
            for sign, end in zip((-1, 1), y.T if y.ndim == 2 else (y, y), strict=True)
        ]
        return cvxpy.maximum(*gaps, 0)

    def predict(self, X: Any) -> Any:
        """The corrected model's prediction for any other rows."""
        table, change = LeafTable(self._data.view.table.model, X), self._statement.change
        moved = change.map(Matrix(indicators(table.leaves, change.size)))
        return self._lift(moved + table.predictions[:, 0])

    def _lifted(self, expression: Expression | None, name: str) -> Any:
        if expression is None:
            raise SpecError(f"The constraints use {name}, which this problem doesn't have.")
        return self._lift(expression)

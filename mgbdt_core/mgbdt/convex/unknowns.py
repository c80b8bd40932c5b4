"""`Unknowns`: what a user's cvxpy constraints are written in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Constraint, Observations, Statement
from mgbdt.leaves.table import LeafTable
from mgbdt.problems.expressions import Expression
from mgbdt.specs import SolverSpec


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
        return self._lift(self._data.prediction(self._statement.change))

    @property
    def nu(self) -> Any:
        """Each row's distance from its target or interval. It is zero without a label."""
        import cvxpy

        y, prediction = self._data.y, self.prediction
        y = y if self._data.link.is_plain else y.ravel()
        gaps = [
            cvxpy.multiply(sign * np.isfinite(end), prediction - np.where(np.isfinite(end), end, 0))
            for sign, end in zip((-1, 1), y.T if y.ndim == 2 else (y, y), strict=True)
        ]
        return cvxpy.maximum(*gaps, 0)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The corrected model's prediction for any other rows."""
        view = replace(self._data.view, table=LeafTable(self._data.table.model, X, offset))
        others = replace(self._data, view=view)
        predictions = others.prediction(self._statement.change)
        self._data.is_approximated |= others.is_approximated
        return self._lift(predictions)

    def _lifted(self, expression: Expression | None, name: str) -> Any:
        if expression is None:
            raise SpecError(f"The constraints use {name}, which this problem doesn't have.")
        return self._lift(expression)


def constrained(
    statement: Statement,
    data: Observations,
    users: Callable[[Unknowns], Any],
    wanted: SolverSpec | None,
) -> Statement:
    """The statement with the user's constraints, as linear ones if they all are."""
    problem = statement.problem

    def stated(lift: Callable[[Expression], Any]) -> list[Any]:
        added = users(Unknowns(data, statement, lift))
        return list(added) if isinstance(added, list | tuple) else [added]

    if wanted is None or wanted.implementation.supports("linear"):
        linear = _as_linear(stated)
        if linear is not None:
            return replace(statement, problem=replace(problem, linear=(*problem.linear, *linear)))

    def joined(lift: Callable[[Expression], Any]) -> list[Any]:
        return [*(problem.constraints(lift) if problem.constraints else ()), *stated(lift)]

    return replace(statement, problem=replace(problem, constraints=joined))


def _as_linear(
    stated: Callable[[Callable[[Expression], Any]], list[Any]],
) -> list[Constraint] | None:
    """Read the coefficients of affine cvxpy constraints, from their values and gradients at 0."""
    import cvxpy
    from cvxpy.constraints import Equality, Inequality

    behind: dict[int, Expression] = {}

    def lift(expression: Expression) -> Any:
        symbol = cvxpy.Variable(expression.size, value=np.zeros(expression.size))
        behind[symbol.id] = expression
        return symbol

    found = []
    for item in stated(lift):
        if not (isinstance(item, Equality | Inequality) and item.expr.is_affine()):
            return None
        if any(symbol.id not in behind for symbol in item.variables()):
            return None
        total = Expression.fixed(np.zeros(item.size))
        for symbol, gradient in item.expr.grad.items():
            total += np.transpose(gradient) @ behind[symbol.id]
        upper = -np.ravel(item.expr.value, "F")
        lower = upper if isinstance(item, Equality) else -np.inf
        found.append(Constraint.of("constraints=", total, lower, upper))
    return found

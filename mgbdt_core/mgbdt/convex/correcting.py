"""Join some regularizers into one problem, and solve it.

Under a link, the problem is a quadratic model that is exact at the latest answer. It is stated
again there until the answer stops moving, which is sequential quadratic programming.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.convex.promises import in_order, ordered, probabilities
from mgbdt.convex.solving import Solution, solve_statement
from mgbdt.convex.unknowns import Unknowns, constrained
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Constraint, Expression, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.interfaces.solver import SolverError
from mgbdt.specs import SolverSpec
from mgbdt.types import HostArray

MAX_ROUNDS, PATIENCE = 40, 4
"""After `PATIENCE` rounds, moving costs more and more, which ends any cycle between answers."""
SMALL_STEP = 3e-3
"""A step in the scores, over their usual size, that counts as converged."""
LONGEST_STEP, LONGEST_FOR_A_ROW = 1.5, 8.0
"""The most that one round may move the scores under a link: on average, and for any row."""
ROUNDING = 1e-6
OWN_ORDER = "the model's monotone constraints"


@dataclass(frozen=True)
class Correction:
    """What some regularizers, the model's own promises and the user's constraints ask for."""

    plugins: Sequence[Regularizer[Any]]
    users: Callable[[Unknowns], Any] | None = None

    def __post_init__(self) -> None:
        if self.users is not None and not callable(self.users):
            raise SpecError(
                "constraints must be a function from the unknowns to cvxpy constraints."
            )
        if not self.plugins:
            raise SpecError("The list of regularizers is empty.")
        if len(aims := [p.spec.kind for p in self.plugins if p.has_objective]) > 1:
            raise SpecError(
                f"The regularizers {aims[0]!r} and {aims[1]!r} each say what to minimise, and one "
                "problem has one objective. Apply them in turn."
            )

    def constraints(self, data: Observations, change: Expression) -> list[Constraint]:
        """The regularizers' constraints, and those that the model already promised."""
        table = data.table
        found = [each for plugin in self.plugins for each in plugin.constrain(data, change)]
        if self._only_shifts(data):  # That keeps the leaves in order.
            return found
        for number, signs in table.model.monotone.items():
            if not any(each.monotone.get(number) == signs for each in found):
                found.append(ordered(table, change, number, signs, OWN_ORDER))
        if len(table.grown_in_order):
            found.append(in_order(table, change, table.grown_in_order, [1], OWN_ORDER))
        return [*found, probabilities(table, change)] if table.holds_probabilities else found

    def measured(self, data: Observations) -> list[Constraint]:
        """The constraints, with their true values at `data.estimate` as their constants."""
        change = np.zeros(data.table.values.size) if data.estimate is None else data.estimate
        return self.constraints(data, Expression.fixed(change))

    def solve(self, data: Observations, wanted: SolverSpec | None) -> tuple[Observations, Solution]:
        """The observations with the change as their `estimate`, and what the solver found."""
        on_leaves = [each.enforce for each in self.measured(replace(data)) if each.enforce]
        state = self._objective(data, wanted, bool(on_leaves))
        if on_leaves:  # Δy reaches each leaf through every row, which would make those dense.
            data = replace(data, view=replace(data.view, rule=None))
        inertia, failing = 0.0, []
        for number in range(MAX_ROUNDS):
            statement = self._joined(state(data), data, inertia, wanted)
            change, solution = solve_statement(statement, data, wanted)
            after = replace(data, estimate=_exactly(change, on_leaves))
            if not data.is_approximated:
                return after, solution
            steps = (after.scores - data.scores) / data.spread
            step = np.sqrt(np.average(np.mean(steps**2, axis=1), weights=data.weights))
            excess = max(step / LONGEST_STEP, abs(steps).max() / LONGEST_FOR_A_ROW)
            if excess > 1 and not data.link.is_plain:
                start = 0 if data.estimate is None else data.estimate
                after, step = replace(data, estimate=start + (change - start) / excess), np.inf
            data, slack = after, ROUNDING * data.spread
            measured = self.measured(replace(data))
            failing = [each.name for each in measured if (each.shortfall() > slack).any()]
            if step == np.inf:
                continue
            if not failing and (step <= SMALL_STEP or (inertia and self.users is None)):
                return data, solution
            if number >= PATIENCE * (1 if failing else 3):
                inertia = min(4 * inertia or 1.0, 1e4)
        if not failing:
            raise SolverError(
                f"The correction still moved after {MAX_ROUNDS} rounds. Penalise it more."
            )
        raise SolverError(
            f"No correction was found that meets {' and '.join(dict.fromkeys(failing))}"
            f"{data.link.within}. These may conflict, or be too strict for so few rows."
        )

    def _only_shifts(self, data: Observations) -> bool:
        """Whether the correction is one number for each score."""
        is_free = self.users is None and not data.table.holds_probabilities
        return is_free and all(plugin.is_met_by_a_shift(data) for plugin in self.plugins)

    def _joined(
        self, statement: Statement, data: Observations, inertia: float, wanted: SolverSpec | None
    ) -> Statement:
        """With every constraint, and `inertia` times the distance from the latest answer."""
        problem, change = statement.problem, statement.change
        terms, linear = problem.terms, (*problem.linear, *self.constraints(data, change))
        if inertia and data.estimate is not None:
            moved = change - data.estimate
            each = Term.of("squared", data.as_delta_z(moved), weight=inertia / data.table.n_trees)
            terms += (replace(data.distance(moved), weight=inertia), each)
        statement = replace(statement, problem=replace(problem, terms=terms, linear=linear))
        return statement if self.users is None else constrained(statement, data, self.users, wanted)

    def _objective(
        self, data: Observations, wanted: SolverSpec | None, is_on_leaves: bool
    ) -> Callable[[Observations], Statement]:
        if self._only_shifts(data):
            return _least_shift
        cost = max(plugin.leaf_cost for plugin in self.plugins)
        plugin = next((each for each in self.plugins if each.has_objective), None)
        if plugin is None:
            return lambda seen: seen.nearest(cost)
        if not (plugin.supports("labels") and (is_on_leaves or len(self.plugins) > 1)):
            return plugin.state
        # Labels are repaired on their own evidence. The constraints then move the leaves.
        start, first = solve_statement(plugin.state(data), data, wanted)

        def state(seen: Observations) -> Statement:
            near = seen.nearest(cost)
            repair = Expression.fixed(first.delta_y)
            return Statement(
                near.problem, near.change + start, repair, near.delta_z, lambda _: first.findings
            )

        return state


def _least_shift(data: Observations) -> Statement:
    unknown, change = data.shift()
    problem = Problem((Term.of("squared", unknown),), data.spread)
    return Statement(problem, change, delta_z=data.as_delta_z(change))


def _exactly(change: HostArray, steps: Sequence[Callable[[HostArray], HostArray]]) -> HostArray:
    """Remove what a solver's tolerance leaves of the constraints on leaves."""
    while True:
        before = change
        for step in steps:
            change = step(change)
        if change is before:
            return change

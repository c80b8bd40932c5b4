"""`regularize`: state a problem about a fitted model, solve it, and fold the answer back in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.convex.matching import matched_view
from mgbdt.convex.model import RegularizedModel
from mgbdt.convex.solution import Solution
from mgbdt.convex.solving import choose_solver, parse_solver, solve
from mgbdt.convex.unknowns import Unknowns
from mgbdt.convex.views import leaf_view
from mgbdt.data.examples import read_weights
from mgbdt.data.intervals import check_length, read_intervals, read_numbers
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex.expressions import Expression
from mgbdt.interfaces.convex.graphs import neighbour_graph, read_graph, standardised
from mgbdt.interfaces.convex.kernel import LABELS_ADVICE, KernelView
from mgbdt.interfaces.convex.leaf_table import LeafTable
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.interfaces.convex.statement import Observations, Statement
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import RegularizerSpec, SolverSpec
from mgbdt.types import HostArray


def regularize(
    model: Any,
    X: Any,
    y: Any,
    regularizer: Any = "general",
    solver: Any = "auto",
    *,
    sample_weight: Any = None,
    constraints: Callable[[Unknowns], Any] | None = None,
    graph: Any = None,
    approximate: bool = False,
    n_jobs: int | None = -1,
) -> RegularizedModel:
    """A new model: `model`'s trees, with leaves corrected by a convex problem on X and y.

    `model` is a fitted scikit-learn, XGBoost, LightGBM, CatBoost or MGBDT regressor, and is left
    untouched. `regularizer` and `solver` are names or specs. `constraints` takes the `Unknowns`
    and returns cvxpy constraints. `graph` holds edge weights between X's rows. `approximate`
    gives a Δy to a squared-loss booster that has no exact one, such as one that subsampled rows.
    """
    plugin, wanted = RegularizerSpec.parse(regularizer).build(), parse_solver(solver)
    if constraints is not None and not callable(constraints):
        raise SpecError("constraints must be a function from the unknowns to cvxpy constraints.")
    with thread_budget(n_jobs), serial_blas:
        trees = leaf_view(model, approximate)
        data = observe(trees, X, y, plugin, sample_weight, graph, approximate)
        statement = plugin.state(data)
        if constraints is not None:
            statement = _constrained(statement, data, constraints)
        change, solution = solve_statement(statement, data, wanted)
        return RegularizedModel(data.view.table.folded(change[:, None]), solution)


def kernel_view(model: Any, X: Any, y: Any, sample_weight: Any = None) -> KernelView:
    """Φ, L and K of a fitted model. Its bootstrap counts if X and y are what it was fitted on."""
    return _view(_table(leaf_view(model), X), read_numbers(y), sample_weight, False)[0]


def observe(
    model: LeafView,
    X: Any,
    y: Any,
    plugin: Regularizer[Any],
    sample_weight: Any = None,
    graph: Any = None,
    approximate: bool = False,
) -> Observations:
    _check_traits(plugin, model, graph is not None)
    gaps = plugin.supports("unlabelled")
    target = read_intervals(y) if plugin.supports("intervals") else read_numbers(y, gaps)
    view, weights = _view(_table(model, X), target, sample_weight, approximate)
    if plugin.supports("labels") and not (
        view.has_labels and (approximate or view.reproduces(np.nan_to_num(_exact(target))))
    ):
        raise SpecError(f"The regularizer {plugin.spec.kind!r} needs Δy. {LABELS_ADVICE}")

    def edges(n_neighbours: int) -> Any:
        if graph is not None:
            return read_graph(graph, len(target))
        return neighbour_graph(standardised(model.representation(X)), n_neighbours)

    return Observations(view, target, weights / weights[weights > 0].mean(), edges)


def solve_statement(
    statement: Statement, data: Observations, wanted: SolverSpec | None
) -> tuple[HostArray, Solution]:
    """Solve. Gives what to add to each leaf, and the report."""
    solver = choose_solver(statement.problem, wanted)
    values = solve(statement.problem, solver)
    change = statement.change.at(values)
    solution = Solution(
        statement.problem.objective(values),
        solver.kind,
        statement.delta_y.at(values) if statement.delta_y else np.zeros(len(data.y)),
        statement.delta_z.at(values) if statement.delta_z else np.zeros(len(change)),
        statement.findings(values),
    )
    return change, solution


def _table(model: LeafView, X: Any) -> LeafTable:
    table = LeafTable(model, X)
    if (n_targets := table.values.shape[1]) != 1:
        raise SpecError(f"This model has {n_targets} targets, and only one can be corrected.")
    return table


def _view(
    table: LeafTable, y: HostArray, sample_weight: Any, approximate: bool
) -> tuple[KernelView, HostArray]:
    check_length(y, len(table.leaves))
    # A booster's leaf penalty is relative to the weights, so they keep their own scale.
    shares = read_weights(sample_weight, len(y))
    weights = np.ones(len(y)) if shares is None else np.array(sample_weight, np.float64)
    labels = _exact(y)
    return matched_view(table, labels, weights * ~np.isnan(labels), approximate), weights


def _exact(y: HostArray) -> HostArray:
    """Each row's label, or NaN if it has none or is censored."""
    return np.where(y[:, 0] == y[:, 1], y[:, 0], np.nan) if y.ndim == 2 else y


def _check_traits(plugin: Regularizer[Any], model: LeafView, has_graph: bool) -> None:
    name = f"The regularizer {plugin.spec.kind!r}"
    if has_graph and not plugin.supports("graph"):
        raise SpecError(f"{name} uses no graph.")
    if plugin.supports("every_input") and not model.is_complete:
        raise SpecError(
            f"{name} can't hold for every input, as this model's prediction also has a part that "
            "isn't trees, or skips them. Fit it with preset='paper', or with trees on top."
        )


def _constrained(
    statement: Statement, data: Observations, constraints: Callable[[Unknowns], Any]
) -> Statement:
    own = statement.problem.constraints

    def stated(lift: Callable[[Expression], Any]) -> list[Any]:
        added = constraints(Unknowns(data, statement, lift))
        listed = added if isinstance(added, list | tuple) else [added]
        return [*(own(lift) if own else ()), *listed]

    return replace(statement, problem=replace(statement.problem, constraints=stated))

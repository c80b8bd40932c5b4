"""Choose a solver, run it and check its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mgbdt.errors import SpecError, TooLargeError
from mgbdt.interfaces.convex import Observations, Problem, Statement, Values
from mgbdt.interfaces.solver import InfeasibleError, Solver, SolverError
from mgbdt.registry import registry
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import SolverSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State

_MEANINGS = {
    "squared": "squared norms",
    "l1": "L1 norms of residuals",
    "lasso": "L1 norms",
    "l2": "unsquared L2 norms",
    "tobit": "the Tobit loss",
    "box": "bounds",
    "linear": "linear constraints",
    "constraints": "cvxpy constraints",
}


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver found."""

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


def parse_solver(solver: Any) -> SolverSpec | None:
    """None stands for `"auto"`."""
    return None if isinstance(solver, str) and solver == "auto" else SolverSpec.parse(solver)


def choose_solver(problem: Problem, wanted: SolverSpec | None) -> SolverSpec:
    """`wanted` if it can take the problem, or the best one that can if nothing is wanted."""
    if wanted is not None and _takes(wanted.implementation, problem):
        return wanted
    # Only solvers are asked whether they can run, as asking a GPU backend would start CUDA.
    known: dict[str, type[Solver[Any]]] = {
        name: found[0]
        for name, found in sorted(registry().family("solvers").items())
        if len(found) == 1 and found[0].is_available()
    }
    ranked = sorted(known, key=lambda name: -known[name].priority)
    able = [name for name in ranked if _takes(known[name], problem)]
    if wanted is None and able:
        return SolverSpec.parse(able[0])

    tried = list(known.values()) if wanted is None else [wanted.implementation]
    who = "any installed solver" if wanted is None else f"the solver {wanted.kind!r}"
    advice = f" Use solver={able[0]!r}." if able else ""
    if not (supporting := [kind for kind in tried if problem.needs <= kind.traits]):
        lacking = problem.needs - frozenset.intersection(*(kind.traits for kind in tried))
        parts = " and ".join(_MEANINGS[trait] for trait in sorted(lacking))
        raise SpecError(f"This problem has {parts}, which is beyond {who}.{advice}")
    unlimited = (name for name in ranked if known[name].max_coupling == np.inf)
    if not able and (name := next(unlimited, None)):
        parts = ", ".join(_MEANINGS[trait] for trait in sorted(known[name].traits))
        advice = f" solver={name!r} takes any size, if the problem has only {parts}."
    largest = max(supporting, key=lambda kind: kind.max_coupling)
    raise TooLargeError(
        f"This problem is too large for {who}: it couples {problem.coupling:,} rows or leaves "
        f"through {problem.n_entries:,} entries, and the limits are {largest.max_coupling:,.0f} "
        f"and {largest.max_entries:,.0f}.{advice}"
    )


def solve(problem: Problem, solver: SolverSpec | None = None) -> Values:
    """The optimal values, in the problem's own units."""
    spec = choose_solver(problem, solver)
    with serial_blas:
        found = spec.build().solve(problem.normalised())
    values = {variable: problem.scale * np.asarray(found[variable]) for variable in found}
    for variable in (*problem.graph.variables, *values):
        entries = values.get(variable, np.empty(0))
        if entries.shape != (variable.size,) or not np.isfinite(entries).all():
            raise SolverError(f"The solver {spec.kind!r} returned missing or non-finite values.")
    for box in problem.boxes:  # A solver keeps to them only within its tolerance.
        values[box.variable] = np.clip(values[box.variable], box.lower, box.upper)
    return values


def solve_statement(
    statement: Statement, data: Observations, wanted: SolverSpec | None
) -> tuple[HostArray, Solution]:
    """What to add to each leaf, and what else the solver found."""
    solver = choose_solver(statement.problem, wanted)
    try:
        values = solve(statement.problem, solver)
    except InfeasibleError as error:
        if not (names := _conflicting(statement.problem, solver)):
            raise
        cause = "conflict" if len(names) > 1 else "can't be met by these trees' leaves"
        raise InfeasibleError(
            f"The problem is infeasible: {' and '.join(names)} {cause}{data.link.within}."
        ) from error
    change = statement.change.at(values)
    solution = Solution(
        statement.problem.objective(values),
        solver.kind,
        statement.delta_y.at(values) if statement.delta_y else np.zeros(len(data.y)),
        statement.delta_z.at(values) if statement.delta_z else np.zeros(len(change)),
        statement.findings(values),
    )
    return change, solution


def _conflicting(problem: Problem, solver: SolverSpec) -> list[str]:
    """The names of some constraints that can't all hold, and of which none can be spared."""
    names = list(dict.fromkeys(each.name for each in problem.linear))
    others = [box.name for box in problem.boxes] + ["constraints="] * bool(problem.constraints)
    for name in names.copy() if len(names + others) > 1 else ():
        kept = tuple(each for each in problem.linear if each.name in names and each.name != name)
        try:
            solve(replace(problem, linear=kept), solver)
        except InfeasibleError:
            names.remove(name)
    return names and names + others


def _takes(kind: type[Solver[Any]], problem: Problem) -> bool:
    fits = problem.coupling <= kind.max_coupling and problem.n_entries <= kind.max_entries
    return fits and problem.needs <= kind.traits

"""`check_solver`: small problems whose optimum is known by construction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mgbdt.convex import SolverError, solve
from mgbdt.interfaces.convex import Box, Constraint, Expression, Matrix, Problem, Term
from mgbdt.specs import SolverSpec
from mgbdt.testing.harness import ConformanceError, require, require_close, subject, unchanged
from mgbdt.types import HostArray

N_ROWS, N_UNKNOWNS = 30, 12


def check_solver(solver: Any) -> None:
    """Raise `ConformanceError` unless a solver finds the optimum of each problem it supports.

    Each is tried at three scales. An infeasible problem must raise `SolverError`.
    """
    with subject(SolverSpec, solver) as spec:
        traits, n_solved = spec.implementation.traits, 0
        for scale in (1.0, 1e-5, 1e6):
            for name, problem, unknown, best in _problems(scale):
                if problem.needs <= traits:
                    _check_optimum(spec, f"{name}, at scale {scale:g},", problem, unknown, best)
                    n_solved += 1
        require(n_solved, "A solver must declare the trait 'squared'.")
        for problem in _infeasible():
            if problem.needs <= traits:
                _check_infeasible(spec, problem)


def _check_optimum(
    spec: SolverSpec, name: str, problem: Problem, unknown: Expression, best: HostArray
) -> None:
    with unchanged("A solver", *(end for t in problem.terms for end in (t.lower, t.upper))):
        try:
            values = solve(problem, spec)
        except SolverError as error:
            raise ConformanceError(f"{name} must be solved. {error}") from error
    assert unknown.variable is not None
    least, found = problem.objective({unknown.variable: best}), problem.objective(values)
    require_close(np.array(found), np.array(least), f"{name} must reach its least value.", 1e-4)
    require_close(unknown.at(values), best, f"{name} must give its optimum.", 2e-2)


def _infeasible() -> Iterator[Problem]:
    x = Expression.unknown(3)
    terms = (Term.of("squared", x),)
    yield Problem(terms, 1.0, (), lambda of: [of(x) >= 1, of(x) <= 0])
    yield Problem(terms, 1.0, linear=(Constraint.of("a", x, 1), Constraint.of("b", x.sum(), 0, 2)))


def _check_infeasible(spec: SolverSpec, problem: Problem) -> None:
    try:
        solve(problem, spec)
    except SolverError:
        return
    raise ConformanceError("An infeasible problem must raise SolverError.")


def _problems(scale: float) -> Iterator[tuple[str, Problem, Expression, HostArray]]:
    """Each adds a squared term, placed so that it cancels the other term's gradient at `best`."""
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((N_ROWS, N_UNKNOWNS)) * (rng.random((N_ROWS, N_UNKNOWNS)) < 0.4)
    dense[1], dense[:, 1] = dense[0], dense[:, 0]  # Duplicates make it singular.
    x, best = Expression.unknown(N_UNKNOWNS), scale * rng.standard_normal(N_UNKNOWNS)
    fit, weights = x.map(Matrix(sparse.csr_array(dense))), rng.uniform(0.5, 2, N_ROWS)
    points = scale * rng.standard_normal(N_ROWS)
    lower, upper = points.copy(), points.copy()
    lower[::4], upper[1::4], upper[2::4] = -np.inf, np.inf, points[2::4] + scale

    def balanced(gradient: HostArray, *terms: Term) -> Problem:
        return Problem((*terms, Term.of("squared", x, best + gradient / 2)), scale)

    for name, ends in (("points", (points, points)), ("intervals", (lower, upper))):
        for kind in ("squared", "tobit", "l1", "l2"):
            weight = 1.0 if kind in ("squared", "tobit") else scale
            term = Term.of(kind, fit, *ends, weight=weight, row_weights=weights, sigma=scale)
            gradient = dense.T @ _slope(term, dense @ best)
            yield f"A {kind!r} term on {name}", balanced(gradient, term), x, best

    pinned = np.arange(N_UNKNOWNS) % 2 == 0
    lasso = Term.of("l1", x, np.where(pinned, best, best - scale), weight=scale)
    yield "A lasso", balanced(np.where(pinned, 0.5, 1) * scale, lasso), x, best
    pressed, floor = balanced(-scale * pinned), np.where(pinned, best, best - scale)
    assert x.variable is not None
    box = Box(x.variable, floor, np.full(N_UNKNOWNS, np.inf))
    yield "A box", replace(pressed, boxes=(box,)), x, best
    yield "A constraint", replace(pressed, constraints=lambda of: [of(x) >= floor]), x, best
    # The first two rows are equal, the next two are pressed against, and the rest have room.
    rows, at_best = np.arange(N_ROWS), dense @ best
    least, most = at_best - scale * (rows > 2), at_best + scale * ((rows == 2) | (rows > 3))
    limited = (Constraint.of("rows", fit + scale, least + scale, most + scale),)
    pulled = balanced(scale * (dense[0] - dense[2] + dense[3]))
    yield "Linear constraints", replace(pulled, linear=limited), x, best


def _slope(term: Term, entries: HostArray) -> HostArray:
    if term.is_smooth:
        return term.derivatives(entries)[1]
    excess = term.excess(entries)
    unit = np.sign(excess) if term.kind == "l1" else term.weight * excess / term.value(entries)
    return np.asarray(term.weight * term.row_weights * unit)

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from mgbdt.convex import Expression, Matrix, Problem, SolverError, Term, regularize, solve
from mgbdt.convex.solving import choose_solver
from mgbdt.errors import SpecError, TooLargeError
from mgbdt.specs import SolverSpec
from mgbdt.testing.harness import ConformanceError
from mgbdt.testing.solver import check_solver
from mgbdt_solvers.native.solver import Native

BOUNDS = {"kind": "bounds", "lower": 9, "upper": 17, "clip": False}


def test_conformance(solver):
    check_solver(solver)


@pytest.mark.parametrize(("factor", "fault"), [(0.9, "least value"), (np.nan, "non-finite")])
def test_conformance_catches_a_wrong_answer(factor, fault):
    class Wrong(Native):
        def solve(self, problem):
            return {variable: factor * x for variable, x in super().solve(problem).items()}

    with pytest.raises(ConformanceError, match=fault):
        check_solver(Wrong)


@pytest.mark.parametrize("factor", [1e-5, 1e6])
def test_a_scaled_problem_has_the_scaled_solution(case, solver, factor):
    def fixed(unit):
        model = clone(case.model).fit(case.X, case.y * unit)
        return regularize(model, case.X, case.y * unit, "general", solver).solution_

    plain, scaled = fixed(1.0), fixed(factor)
    assert scaled.objective == pytest.approx(plain.objective * factor**2, rel=1e-4)
    np.testing.assert_allclose(scaled.delta_y / factor, plain.delta_y, atol=2e-3)


@pytest.mark.parametrize("unit", [1.0, 1e-5, 1e6])
def test_constraints_hold_in_the_targets_units(case, conic, unit):
    y = case.y * unit
    model = clone(case.model).fit(case.X, y)

    def constraints(v):
        return [v.predict(case.X_more) >= 12 * unit, v.delta_y[:3] == 0, v.nu[10] <= 0.01 * unit]

    fixed = regularize(model, case.X, y, solver=conic, constraints=constraints)
    assert model.predict(case.X_more).min() < 11 * unit
    assert fixed.predict(case.X_more).min() == pytest.approx(12 * unit, rel=1e-3)
    assert abs(fixed.solution_.delta_y[:3]).max() < 1e-3 * unit
    assert abs(fixed.predict(case.X)[10] - y[10]) < 0.011 * unit


def test_an_infeasible_problem_raises_and_changes_nothing(case, conic):
    before = case.model.predict(case.X)
    with pytest.raises(SolverError, match="infeasible"):  # Rows 0 and 1 have the same inputs.
        regularize(case.model, case.X, case.y, solver=conic, constraints=lambda v: v.nu <= 0)
    np.testing.assert_array_equal(case.model.predict(case.X), before)


@pytest.mark.filterwarnings("error::UserWarning")
def test_running_out_of_iterations_raises_quietly(case, solver, capfd):
    with pytest.raises(SolverError, match="inaccurate"):
        regularize(case.model, case.X, case.y, BOUNDS, {"kind": solver, "max_iterations": 2})
    assert capfd.readouterr() == ("", "")


def test_running_out_of_time_raises(case, solver):
    limited = {"kind": solver, "time_limit": 1e-9}
    expected = (SpecError, "time_limit") if solver == "ecos" else (SolverError, "(?i)time")
    with pytest.raises(expected[0], match=expected[1]):
        regularize(case.model, case.X, case.y, BOUNDS, limited)


def large(kind):
    x = Expression.unknown(50_000)
    band = sparse.diags_array([1.0, 1.0], offsets=[0, 1], shape=(50_000, 50_000), format="csr")
    return Problem((Term.of(kind, x.map(Matrix(band)), 1.0), Term.of("squared", x)), 1.0)


def test_a_large_problem_is_refused_naming_a_solver(conic):
    with pytest.raises(TooLargeError, match=f"'{conic}'.*Use solver='native'"):
        solve(large("squared"), SolverSpec.parse(conic))


def test_auto_picks_by_problem_and_size(case):
    assert choose_solver(large("squared"), None).kind == "native"
    spec = {"kind": "general", "norm": "l1"}
    assert regularize(case.model, case.X, case.y, spec).solution_.solver == "clarabel"
    with pytest.raises(TooLargeError, match="any installed solver"):
        choose_solver(large("l1"), None)


def test_every_solver_minimises_the_tobit_loss(case, conic):
    cap = np.median(case.y)
    bounds = np.column_stack([case.y.clip(max=cap), np.where(case.y > cap, np.inf, case.y)])
    native, other = (
        regularize(case.model, case.X, bounds, "tobit", solver) for solver in ("native", conic)
    )
    assert abs(other.predict(case.X) - native.predict(case.X)).max() < 1e-3 * case.y.std()


def test_two_lassos_on_one_variable():
    x = Expression.unknown(4)
    terms = (Term.of("squared", x, [-3, 0.2, 1.5, 9]), Term.of("l1", x, 1.0), Term.of("l1", x))
    np.testing.assert_allclose(x.at(solve(Problem(terms, 1.0))), [-2, 0.2, 1, 8], atol=1e-5)


def test_cvxpy_is_imported_only_when_used():
    code = "import mgbdt, sys; mgbdt.available(); sys.exit('cvxpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

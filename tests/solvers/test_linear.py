"""Linear constraints, on which the cvxpy solvers check the native one."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from mgbdt import regularize
from tests.convex.libraries import GROUPS, TARGETS, X

RISING = {"kind": "monotone", "columns": {1: 1}}


@pytest.mark.parametrize("specs", [[RISING, "balance"], ["adapt", "parity"]])
@pytest.mark.parametrize("task", ["numbers", "binary"])
def test_every_solver_gives_the_same_predictions(conic, task, specs):
    kind = HistGradientBoostingRegressor if task == "numbers" else HistGradientBoostingClassifier
    rows, y, groups = X[:100], TARGETS[task][:100], GROUPS[:100]
    model = kind(max_iter=5, min_samples_leaf=10).fit(X[100:], TARGETS[task][100:])
    native, other = (
        regularize(model, rows, y, specs, solver, groups=groups).leaf_view().predict(X)
        for solver in ("native", conic)
    )
    np.testing.assert_allclose(other, native, atol=1e-4)


@pytest.mark.parametrize("spec", ["general", {"kind": "general", "leaf_norm": "l1"}])
def test_native_takes_a_users_linear_constraints(case, spec):
    def constraints(v):
        return [v.predict(case.X_more) >= 12, v.prediction <= 18, v.prediction[:9].sum() == 130]

    native, other = (
        regularize(case.model, case.X, case.y, spec, solver, constraints=constraints)
        for solver in ("auto", "clarabel")
    )
    assert native.solution_.solver == "native"
    assert native.predict(case.X)[:9].sum() == pytest.approx(130)
    assert native.predict(case.X_more).min() == pytest.approx(12)
    np.testing.assert_allclose(native.predict(case.X), other.predict(case.X), atol=1e-3)


def test_a_total_and_a_floor_over_many_rows():
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    model = HistGradientBoostingRegressor(max_iter=8, early_stopping=False).fit(rows, rows[:, 0])

    def constraints(v):
        return [v.prediction.sum() == 5000, v.prediction >= -0.5]

    predicted = regularize(model, rows, rows[:, 0], constraints=constraints).predict(rows)
    assert predicted.sum() == pytest.approx(5000, rel=1e-5)
    assert predicted.min() == pytest.approx(-0.5, abs=1e-4)


def test_auto_asks_no_backend_whether_it_can_run(case, monkeypatch):
    from mgbdt.registry import find

    monkeypatch.setattr(find("backends", "cuda"), "is_available", lambda: pytest.fail("probed"))
    assert regularize(case.model, case.X, case.y).solution_.solver == "native"

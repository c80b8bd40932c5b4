import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neighbors import kneighbors_graph

from mgbdt.convex import kernel_view, regularize
from mgbdt.errors import SpecError
from tests.solvers import published


def refuses(solver, norm):
    return norm != "squared" and solver in ("native", "osqp")


@pytest.mark.parametrize("correct", ["labels", "leaves", "both"])
@pytest.mark.parametrize("norm", ["squared", "l1", "l2"])
def test_general(case, solver, norm, correct):
    spec = {"kind": "general", "norm": norm, "correct": correct}
    spec |= {"label_cost": 0.1, "leaf_cost": 0.3, "residual_cost": 2}
    if refuses(solver, norm):
        with pytest.raises(SpecError, match="Use solver='clarabel'"):
            regularize(case.model, case.X, case.y, spec, solver)
        return
    found = regularize(case.model, case.X, case.y, spec, solver).solution_
    least = published.censored(case.model, case.X, case.y, None, None, (0.1, 0.3, 2), norm, correct)
    assert found.objective == pytest.approx(least, rel=1e-4)
    assert (found.status, found.solver) == ("optimal", solver)


@pytest.mark.parametrize("norm", ["squared", "l1", "l2"])
def test_censored(case, solver, norm):
    X = np.vstack([case.X, case.X_more])
    y = np.column_stack([np.r_[case.y, case.y_more], np.r_[case.y, np.full(30, np.inf)]])
    if refuses(solver, norm):
        with pytest.raises(SpecError, match=solver):
            regularize(case.model, X, y, {"kind": "censored", "norm": norm}, solver)
        return
    found = regularize(case.model, X, y, {"kind": "censored", "norm": norm}, solver).solution_
    costs = (0.2, 0.2, 1, 3)
    least = published.censored(case.model, case.X, case.y, case.X_more, case.y_more, costs, norm)
    assert found.objective == pytest.approx(least, rel=1e-4)


def test_semi_supervised(case, solver):
    X, y = np.vstack([case.X, case.X_more]), np.r_[case.y, np.full(30, np.nan)]
    graph = kneighbors_graph(X, 4).toarray()
    graph = np.maximum(graph, graph.T) * np.add.outer(X[:, 0], X[:, 0])
    spec = {"kind": "semi_supervised", "smoothing": 0.1}
    fixed = regularize(case.model, X, y, spec, solver, graph=graph)
    least = published.semi_supervised(case.model, X, case.y, graph, 0.1)
    assert fixed.solution_.objective == pytest.approx(least, rel=1e-4)
    L = published.features(case.model, X, X)
    labels = np.nan_to_num(y) + fixed.solution_.delta_y
    np.testing.assert_allclose(fixed.predict(X), L @ L.T @ labels, rtol=1e-4)
    assert not fixed.solution_.delta_y[:60].any()


def test_boosted_labels_equal_dense_ridge(case, solver):
    model = GradientBoostingRegressor(n_estimators=6, random_state=0).fit(case.X, case.y)
    S = kernel_view(model, case.X, case.y).K @ np.eye(60)
    best = np.linalg.solve(S.T @ S + np.eye(60), S.T @ (case.y - model.predict(case.X)))
    fixed = regularize(model, case.X, case.y, {"kind": "general", "correct": "labels"}, solver)
    np.testing.assert_allclose(fixed.solution_.delta_y, best, atol=1e-2)
    np.testing.assert_allclose(fixed.predict(case.X), model.predict(case.X) + S @ best, atol=1e-2)


@pytest.mark.parametrize(
    "spec", ["label_noise", {"kind": "bounds", "lower": 9, "upper": 17, "clip": False}]
)
def test_cvxpy_agrees_with_native(case, conic, spec):
    if (conic, spec) == ("osqp", "label_noise"):
        with pytest.raises(SpecError, match=r"L1 norms.*Use solver='native'"):
            regularize(case.model, case.X, case.y, spec, conic)
        return
    one, other = (regularize(case.model, case.X, case.y, spec, s) for s in ("native", conic))
    assert one.solution_.objective == pytest.approx(other.solution_.objective, rel=1e-4)

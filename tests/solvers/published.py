"""The problems of Cornélusse et al. (2009), with dense matrices and none of mgbdt's code."""

import cvxpy as cp
import numpy as np

NORMS = {"squared": cp.sum_squares, "l1": cp.norm1, "l2": cp.norm2}


def features(model, X, counted):
    """Φ on X, with each leaf's size counted over the rows of `counted`."""
    blocks = []
    for tree in model.estimators_:
        leaves, sizes = np.unique(tree.apply(counted), return_counts=True)
        blocks.append((tree.apply(X)[:, None] == leaves) / np.sqrt(sizes * len(model.estimators_)))
    return np.hstack(blocks)


def least(objective, constraints):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve(solver="CLARABEL")
    assert problem.status == "optimal"
    return problem.value


def censored(model, X, y, Xc, yc, costs, norm, correct="both"):
    """With no censored rows, this is the general problem."""
    L, size = features(model, X, X), NORMS[norm]
    K = L @ L.T
    dy, dz, nu = cp.Variable(len(y)), cp.Variable(L.shape[1]), cp.Variable(len(y))
    error = K @ y + K @ dy + L @ dz - y
    objective = costs[0] * size(dy) + costs[1] * size(dz) + costs[2] * size(nu)
    constraints = [-nu <= error, error <= nu]
    constraints += {"both": [], "labels": [dz == 0], "leaves": [dy == 0]}[correct]
    if Xc is not None:
        Lc, nuc = features(model, Xc, X), cp.Variable(len(yc))
        Kc = Lc @ L.T
        constraints.append(-nuc <= Kc @ y + Kc @ dy + Lc @ dz - yc)
        objective += costs[3] * size(nuc)
    return least(objective, constraints)


def semi_supervised(model, X, labels, graph, smoothing):
    """The first rows of X are the labelled ones."""
    L, n = features(model, X, X), len(labels)
    K, laplacian = L @ L.T, np.diag(graph.sum(axis=1)) - graph
    y, dy, nu = np.pad(labels, (0, len(X) - n)), cp.Variable(len(X)), cp.Variable(n)
    error = K[:n] @ (y + dy) - labels
    roughness = cp.quad_form(y + dy, cp.psd_wrap(K @ laplacian @ K))
    objective = cp.sum_squares(nu) + smoothing * roughness
    return least(objective, [-nu <= error, error <= nu, dy[:n] == 0])

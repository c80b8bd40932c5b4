"""The kernel against each library's predictions, and each solver against a dense transcription.

Ky is compared with the predictions of four scikit-learn ensembles, XGBoost, LightGBM and CatBoost,
with and without weights, as a share of the largest label. Each solver's objective is compared on
each problem that it supports.
"""

from itertools import product

import numpy as np
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.neighbors import kneighbors_graph
from xgboost import XGBRegressor

from mgbdt.convex import kernel_view, regularize
from tests.solvers import published

MODELS = (
    ensemble.ExtraTreesRegressor(min_samples_leaf=3, random_state=0),
    ensemble.RandomForestRegressor(random_state=0),
    ensemble.GradientBoostingRegressor(random_state=0),
    ensemble.HistGradientBoostingRegressor(),
    XGBRegressor(n_jobs=1),
    LGBMRegressor(n_jobs=1, verbose=-1),
    CatBoostRegressor(iterations=100, thread_count=1, verbose=0, allow_writing_files=False),
)
SOLVERS = {
    "squared": ("native", "osqp", "scs", "clarabel", "ecos"),
    **dict.fromkeys(["l1", "l2"], ("scs", "clarabel", "ecos")),
}


def kernels():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    for model, weights in product(MODELS, (None, np.linspace(0.2, 5, len(y)))):
        view = kernel_view(model.fit(X, y, sample_weight=weights), X, y, weights)
        error = abs(view.base + view.K @ (y - view.base) - model.predict(X)).max() / abs(y).max()
        print(type(model).__name__, "" if weights is None else "with weights", f"{error:.1e}")


def problems():
    """Each problem's norm, the arguments of `regularize`, and the dense optimum."""
    X, y = make_friedman1(120, n_features=5, noise=1, random_state=0)
    model = ensemble.ExtraTreesRegressor(8, min_samples_leaf=4, random_state=0).fit(X[:80], y[:80])
    is_known = np.arange(len(y)) < 80
    for norm in SOLVERS:
        for correct in ("labels", "leaves", "both"):
            spec = {"kind": "general", "norm": norm, "correct": correct, "residual_cost": 5}
            least = published.censored(model, X[:80], y[:80], None, None, (1, 1, 5), norm, correct)
            yield norm, (model, X[:80], y[:80], spec), None, least
        least = published.censored(model, X[:80], y[:80], X[80:], y[80:], (0.2, 0.2, 1, 3), norm)
        bounds = np.column_stack([y, np.where(is_known, y, np.inf)])
        yield norm, (model, X, bounds, {"kind": "censored", "norm": norm}), None, least
    graph = kneighbors_graph(X, 4).toarray()
    graph = np.maximum(graph, graph.T)
    least = published.semi_supervised(model, X, y[:80], graph, 0.01)
    yield "squared", (model, X, np.where(is_known, y, np.nan), "semi_supervised"), graph, least


def solvers():
    gaps = {name: [] for name in SOLVERS["squared"]}
    for norm, arguments, graph, least in problems():
        for name in SOLVERS[norm]:
            found = regularize(*arguments, name, graph=graph).solution_.objective
            gaps[name].append(abs(found / least - 1))
    for name, found in gaps.items():
        print(f"{name}: at most {max(found):.1e} on {len(found)} problems")


if __name__ == "__main__":
    kernels()
    solvers()

"""`regularize` and `kernel_view`."""

from collections.abc import Callable
from typing import Any

from mgbdt.convex.model import RegularizedModel
from mgbdt.convex.observing import observe
from mgbdt.convex.unknowns import Unknowns
from mgbdt.convex.views import leaf_view
from mgbdt.interfaces.convex import KernelView
from mgbdt.registry import default
from mgbdt.specs import RegularizerSpec


def regularize(
    model: Any,
    X: Any,
    y: Any = None,
    regularizer: Any = None,
    solver: Any = "auto",
    *,
    sample_weight: Any = None,
    groups: Any = None,
    offset: Any = None,
    constraints: Callable[[Unknowns], Any] | None = None,
    graph: Any = None,
    approximate: bool = False,
    n_jobs: int | None = -1,
) -> RegularizedModel:
    """Correct a fitted tree model's leaves by one convex problem, and keep its splits.

    Parameters
    ----------
    model : fitted regressor or classifier
        From scikit-learn, XGBoost, LightGBM, CatBoost or mgbdt. It is left untouched, and its
        monotone constraints and limits hold in the result too.
    X : array-like or data frame
        Rows as the model takes them. They needn't be its training rows.
    y : array-like, optional
        Their targets. `"monotone"` and `"bounds"` need none.
    regularizer : str, dict or list, optional
        A name, a dict of `kind` and settings, or a list of those that must all hold at once. The
        default is `"general"`.
    solver : str or dict, default="auto"
        `"native"`, `"clarabel"`, `"scs"`, `"osqp"` or `"ecos"`, or a dict of `kind` and settings.
    sample_weight : array-like, optional
        How much each row counts.
    groups : array-like or data frame, optional
        Each row's group, for `"balance"` and `"parity"`. It needn't be a column of X.
    offset : array-like, optional
        A known part of each row's score, such as the log of its exposure. It is XGBoost's
        `base_margin`, which replaces `base_score`; LightGBM's `init_score`; or CatBoost's
        `baseline`.
    constraints : callable, optional
        Takes the unknowns (`prediction`, `predict(rows)`, `delta_y`, `delta_z` and `nu`) and
        returns cvxpy constraints on them.
    graph : sparse matrix, optional
        Edge weights between the rows, for `"semi_supervised"`.
    approximate : bool, default=False
        Give a Δy to a squared-loss booster that has no exact one, such as one that subsampled rows.
    n_jobs : int, default=-1
        The most threads to use.

    Returns
    -------
    RegularizedModel
        A fitted scikit-learn estimator. It has the methods `report`, `explain`, `to_library` and
        `save`, and the attributes `model_`, `report_`, `solution_`, `suspects_`, `has_offset_` and
        `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> from mgbdt import regularize
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = GradientBoostingRegressor(n_estimators=20, random_state=0).fit(X, y)
    >>> rising = {"kind": "monotone", "columns": {2: 1}}
    >>> fixed = regularize(model, X, y, [rising, "balance"], groups=X[:, 1] > 0)
    >>> type(fixed.to_library()).__name__
    'GradientBoostingRegressor'
    """
    unfitted = RegularizedModel(
        model, regularizer, solver, constraints=constraints, approximate=approximate, n_jobs=n_jobs
    )
    return unfitted.fit(X, y, sample_weight, groups, offset, graph)


def kernel_view(model: Any, X: Any, y: Any, sample_weight: Any = None) -> KernelView:
    """A fitted regressor's feature map Φ, its matrix L and its kernel K, on some rows.

    Parameters
    ----------
    model, X, y, sample_weight
        As for `regularize`. A bootstrap counts if these are the rows that the model was fitted on.
    """
    plugin = RegularizerSpec.parse(default("regularizer")).build()
    return observe(leaf_view(model), X, y, [plugin], sample_weight).view

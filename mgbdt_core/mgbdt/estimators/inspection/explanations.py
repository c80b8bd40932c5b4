"""`Explanations`: an estimator's `explain`."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.exposure import read_exposure
from mgbdt.estimators.inspection.explaining import Explainer, shown_cells
from mgbdt.estimators.inspection.importances import independent_rows
from mgbdt.estimators.predictors import Tables
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.shapley.explanation import Explanation, check_background_size, check_tolerance
from mgbdt.shapley.reasons import find_reasons
from mgbdt.shapley.sampling import DEFAULT_TOLERANCE
from mgbdt.types import HostArray


class _Cache(dict[tuple[bool, int | None], Explainer]):
    """A pickle or a deep copy starts empty, as its model may be edited."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class Explanations:
    """Gives the classifier and the regressor their `explain` and `reason_codes`."""

    def explain(
        self,
        X: Any,
        *,
        background: Any = None,
        raw: bool = False,
        tolerance: float = DEFAULT_TOLERANCE,
        related: Tables = None,
    ) -> Any:
        """Explain each row's output by its columns' contributions, as SHAP values.

        A row's values and its base value add up to a regressor's prediction, to the logit of the
        second of two classes, or to each class's logit. They are exact for a model that is a sum of
        trees, and otherwise sampled. An `exposure` has no value of its own: it is in the base.

        Parameters
        ----------
        X : table of shape (rows, columns)
            The rows to explain.
        background : table, optional
            Up to 1,000 rows to compare them with. By default, made-up rows like the training rows.
        raw : bool
            Explain a regressor's score before its link and its limits: with the Poisson, Tweedie
            and Gamma losses, the log of the prediction.
        tolerance : float
            The expected error of sampled values, as a share of their usual size. Half the tolerance
            takes four times as long.
        related : dict of tables, optional
            As for `predict`. A related table's columns follow X's, with names such as
            "orders.spend". The table's own name stands for its events' number and timing.

        Returns
        -------
        shap.Explanation
            With `values`, `base_values`, `data`, `feature_names` and `output_names`. Where shap is
            not installed, a plain object with those attributes.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from mgbdt import MGBDTRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = MGBDTRegressor("fast", random_state=0).fit(X, y)
        >>> model.explain(X[:5]).values.shape
        (5, 10)
        """
        return explain_rows(self, X, background, raw, tolerance, related=related).for_shap()

    def reason_codes(
        self: Any,
        X: Any,
        adverse: Any,
        *,
        top: int = 4,
        background: Any = None,
        related: Tables = None,
    ) -> HostArray:
        """Name the columns that push each row furthest towards an adverse outcome.

        They are ranked by the values of `explain`, and ties by their order in the table. With
        three classes or more, the values are those of the adverse class's log odds. A row
        gets the same reasons on every call, in any batch, and from a saved copy of the model.

        Parameters
        ----------
        X : table of shape (rows, columns)
            The rows.
        adverse : label, or "high" or "low"
            The class that is bad news for a row; or for a number, the direction that is.
        top : int
            The most reasons for one row.
        background : table, optional
            Up to 1,000 rows to compare them with, such as approved applicants. By default, made-up
            rows like the training rows.
        related : dict of tables, optional
            As for `explain`.

        Returns
        -------
        ndarray of shape (rows, top)
            Column names, the strongest first, and then None if fewer columns count against the
            row. It is no wider than the table.
        """
        check_is_fitted(self)
        classes = getattr(self, "classes_", None)
        is_softmax = self._loss.link_name == "softmax"
        explain = partial(
            explain_rows, self, X, background, False, DEFAULT_TOLERANCE, related=related
        )
        return find_reasons(explain, classes, adverse, top, is_softmax)


def explain_rows(
    estimator: Any,
    X: Any,
    background: Any = None,
    raw: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    of_class: int | None = None,
    related: Tables = None,
) -> Explanation:
    """`explain`, without importing shap. With `of_class`, it explains that class's log odds."""
    check_is_fitted(estimator)
    check_tolerance(tolerance)
    schema, X = estimator.schema_, estimator._joined(X, related)
    background = background if background is None else estimator._joined(background, related)
    with thread_budget(estimator.n_jobs), serial_blas:
        rows, explainer = schema.read(X), _explainer(estimator, background, bool(raw), of_class)
        values = explainer.values(rows, tolerance)
    base, names = np.tile(explainer.base, (len(rows), 1)), list(schema.credited)
    if schema.exposure is not None:
        exposure = read_exposure(schema, X)[:, None]
        if raw and estimator._loss.link_name == "log":
            with np.errstate(divide="ignore"):
                base = base + np.log(exposure)
        else:
            base, values = base * exposure, values * exposure[:, None]
    data = shown_cells(schema, X, len(rows))
    if values.shape[2] == 1:
        return Explanation(values[:, :, 0], base[:, 0], data, names)
    are_classes = is_classifier(estimator) and not estimator._task.overrides_probabilities
    outputs = estimator.classes_ if are_classes else range(values.shape[2])
    return Explanation(values, base, data, names, list(map(str, outputs)))


def _explainer(estimator: Any, background: Any, is_raw: bool, of_class: int | None) -> Explainer:
    model, schema = estimator.model_, estimator.schema_
    parts = model, estimator._one_hot, estimator._task
    if background is not None:
        rows = schema.read(background)
        check_background_size(rows)
        return Explainer(*parts, rows, is_raw, of_class)
    cache = vars(estimator).setdefault("_explainers", _Cache())
    explainer: Explainer | None = cache.get((is_raw, of_class))
    if explainer is None or explainer.model is not model:
        rows = independent_rows(schema, 128) if model.background is None else model.background
        explainer = cache[is_raw, of_class] = Explainer(*parts, rows, is_raw, of_class)
    return explainer

"""`predict_quantiles` and `predict_interval`, for every estimator that has them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.exposure import read_exposure
from mgbdt.distributed import lazy_on_dask
from mgbdt.ensemble import Model
from mgbdt.ensemble.quantiles import widened_quantiles
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.predictors import Tables
from mgbdt.types import HostArray


class PredictsQuantiles:
    """Checks the levels that a user asks for. A subclass computes the quantiles."""

    def predict_quantiles(
        self, X: Any, quantiles: Sequence[float] | float, *, related: Tables = None
    ) -> HostArray:
        """Predict quantiles of each row's target. They never cross.

        Parameters
        ----------
        X : table of shape (rows, columns)
            The rows.
        quantiles : float or sequence of float
            Levels between 0 and 1, in any order.
        related : dict of tables, optional
            As for a regressor's `predict`.

        Returns
        -------
        ndarray
            Shaped as `predict` gives, with a last axis for the levels if they are a sequence. A
            survival model's quantile is infinite if its curve doesn't reach it by `horizon_`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from mgbdt import MGBDTRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = MGBDTRegressor("fast", random_state=0).fit(X, y)
        >>> model.predict_quantiles(X[:5], [0.1, 0.5, 0.9]).shape
        (5, 3)
        """
        levels = _shares(quantiles, "quantiles", 1)
        values = self._quantiles(self._with_histories(X, related), levels.ravel())
        return values if levels.ndim else values[..., 0]

    def predict_interval(
        self, X: Any, coverage: float = 0.8, *, related: Tables = None
    ) -> HostArray:
        """Predict a lower and an upper bound for each row's target.

        Parameters
        ----------
        X : table of shape (rows, columns)
            The rows.
        coverage : float
            The chance that a target lies between them. It is as likely to lie above as below.
            A survival model leaves out a tied value at either end if that comes nearer to it.
        related : dict of tables, optional
            As for a regressor's `predict`.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2)
        """
        X = self._with_histories(X, related)
        return self._interval(X, float(_shares(coverage, "coverage", 0)))

    def _with_histories(self: Any, X: Any, related: Tables) -> Any:
        check_is_fitted(self)
        return X if related is None else self._joined(X, related)

    def _quantiles(self, X: Any, levels: HostArray) -> HostArray:
        raise NotImplementedError

    def _interval(self, X: Any, coverage: float) -> HostArray:
        return self._quantiles(X, 0.5 + np.array([-coverage, coverage]) / 2)


class Intervals(PredictsQuantiles):
    """Gives `MGBDTRegressor` the quantiles that one of its finishers has learned."""

    @lazy_on_dask()
    def _quantiles(self: Any, X: Any, levels: HostArray) -> HostArray:
        check_is_fitted(self)
        if self.has_offset_:
            raise SpecError(
                "A model that was fitted with an offset has no quantiles or intervals. If that is "
                "the log of an exposure, name its column with exposure= instead."
            )
        target, loss = self._numeric_task("quantiles or intervals"), self._loss
        limits = target.encoded_limits
        exposure = [] if self.schema_.exposure is None else [read_exposure(self.schema_, X)]

        def encoded(inputs: HostArray, *exposure: HostArray) -> HostArray:
            def answer(model: Model, rows: Any) -> HostArray:
                own, rest = inputs[rows], (each[rows] for each in exposure)
                predictions = loss.link(model.forward(own), target.width).clip(*limits)
                return widened_quantiles(model, own, predictions, levels, limits, *rest)

            return np.asarray(self.model_.mix(inputs, answer))

        # -inf stands for the lower limit, and a constant target's spread is 0.
        found = self._apply(X, encoded, *exposure).clip(-1e30, 1e30)
        times = exposure[0][:, None] if exposure else 1
        values = [
            target.limit(times * target.scaling.decode(each)) for each in np.moveaxis(found, 2, 0)
        ]
        return np.stack(values, axis=-1)


def _shares(given: Any, name: str, most_axes: int) -> HostArray:
    try:
        values = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim > most_axes or not values.size or not ((values > 0) & (values < 1)).all():
        raise DataError(f"{name} must lie strictly between 0 and 1, not {given!r}.")
    return values

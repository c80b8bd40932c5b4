"""`as_risk_model`: a survival model under scikit-survival's conventions."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone

from mgbdt.censored.scoring import concordance_scorer
from mgbdt.data.pipelines import last_step
from mgbdt.types import HostArray


def as_risk_model(estimator: Any) -> "RiskModel":
    """Wrap a model so that `predict` gives a risk, as scikit-survival's tools expect.

    Parameters
    ----------
    estimator : CensoredRegressor, or a Pipeline that ends in one
        Fitted or not. A search names its parameters as `estimator__NAME`.

    Examples
    --------
    >>> from mgbdt.censored import CensoredRegressor, as_risk_model
    >>> as_risk_model(CensoredRegressor()).set_params(estimator__cv=3)
    RiskModel(estimator=CensoredRegressor(cv=3))
    """
    return RiskModel(estimator)


class RiskModel(MetaEstimatorMixin, BaseEstimator):
    """A survival model whose `predict` is higher for an earlier event.

    Attributes
    ----------
    estimator_ : estimator
        The fitted copy of `estimator`.
    unique_times_ : ndarray
        The times of the curves that `return_array=True` gives.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit a copy of the model."""
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        return self

    def predict(self, X: Any) -> HostArray:
        """The model's `predict_risk`."""
        model, X = last_step(self._fitted, X)
        return np.asarray(model.predict_risk(X))

    def predict_survival_function(self, X: Any, return_array: bool = False) -> HostArray:
        """The model's survival curves."""
        model, X = last_step(self._fitted, X)
        return np.asarray(model.predict_survival_function(X, return_array))

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> HostArray:
        """The model's cumulative hazards."""
        model, X = last_step(self._fitted, X)
        return np.asarray(model.predict_cumulative_hazard_function(X, return_array))

    def score(self, X: Any, y: Any) -> float:
        """The concordance index."""
        return concordance_scorer(self._fitted, X, y)

    @property
    def unique_times_(self) -> HostArray:
        return np.asarray(last_step(self._fitted, None)[0].unique_times_)

    @property
    def _fitted(self) -> Any:
        return getattr(self, "estimator_", self.estimator)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

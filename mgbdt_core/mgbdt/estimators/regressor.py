"""`MGBDTRegressor`."""

from copy import copy
from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from mgbdt.convex import regularize
from mgbdt.data.targets import Numbers
from mgbdt.distributed import computed, lazy_on_dask
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.types import HostArray


class MGBDTRegressor(MultiOutputMixin, RegressorMixin, SupervisedEstimator):
    """A multi-layered GBDT for one or many numeric targets."""

    saved_as = "regressor"
    _target_type = Numbers
    _target_schema: Numbers

    @lazy_on_dask()
    def predict(self, X: Any) -> HostArray:
        """Predictions in the target's units, shaped as it was."""
        predictions = self._apply(X, self._predictions)
        return self._target_schema.decode(predictions)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        y, predicted, weights = computed(y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def _fit(
        self, X: Any, y: Any, sample_weight: Any = None, *args: Any, **kwargs: Any
    ) -> HostArray | None:
        trained = copy(self)  # If the correction fails, an earlier fit stays.
        held_out = SupervisedEstimator._fit(trained, X, y, sample_weight, *args, **kwargs)
        if regularizer := trained.spec_.regularizer:
            X, y, weights = computed(X, y, sample_weight)
            fixed = regularize(
                trained, X, y, regularizer, sample_weight=weights, n_jobs=self.n_jobs
            )
            trained = fixed.model_
        self._adopt(trained._one_hot, trained._target_schema, trained.model_)
        return held_out

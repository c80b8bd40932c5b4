"""`MGBDTRegressor`."""

from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin

from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.targets import Numbers
from mgbdt.types import HostArray


class MGBDTRegressor(MultiOutputMixin, RegressorMixin, MGBDTEstimator):
    """A multi-layered GBDT for one or many numeric targets."""

    saved_as = "regressor"
    _coding_type = Numbers
    _coding: Numbers

    def predict(self, X: Any) -> HostArray:
        """Predictions in the target's units, shaped as it was."""
        predictions = self._apply(X, self._predictions)
        return self._coding.decode(predictions)

"""`MGBDTRegressor`."""

from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.leaf_view import LeafView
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

    def leaf_view(self) -> LeafView:
        """The forests that the predictions are linear in, which `regularize` corrects."""
        check_is_fitted(self)
        return LeafView(self, self._coding.scaling.spread)

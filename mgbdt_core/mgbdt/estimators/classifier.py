"""`MGBDTClassifier`."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.targets import Classes
from mgbdt.types import HostArray


class MGBDTClassifier(ClassifierMixin, MGBDTEstimator):
    """A multi-layered GBDT for two or more classes."""

    saved_as = "classifier"
    _coding_type = Classes
    _coding: Classes

    @property
    def classes_(self) -> HostArray:
        return self._coding.labels

    def predict_proba(self, X: Any) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        return self._apply(X, self._predictions)

    def predict(self, X: Any) -> HostArray:
        numbers = self._apply(X, lambda inputs: np.argmax(self._predictions(inputs), axis=1))
        labels: HostArray = self.classes_[numbers]
        return labels

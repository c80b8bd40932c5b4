"""`MGBDTClassifier`."""

from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from mgbdt.data.examples import LabelWeights
from mgbdt.data.targets import Classes
from mgbdt.distributed import computed, lazy_on_dask
from mgbdt.errors import SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.fitting import LabelWeigher
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.types import HostArray


@estimator
class MGBDTClassifier(ClassifierMixin, SupervisedEstimator):
    """A multi-layered GBDT for two or more classes.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mgbdt import MGBDTClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MGBDTClassifier("fast", random_state=0).fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    """

    _: KW_ONLY
    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    """A weight for each label, or "balanced" for an equal total. It multiplies sample weights."""

    saved_as = "classifier"
    _target_type = Classes

    @property
    def classes_(self) -> HostArray:
        labels: HostArray = self._target_schema.labels
        return labels

    @lazy_on_dask()
    def predict_proba(self, X: Any) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        return self._apply(X, self._predictions)

    @lazy_on_dask()
    def predict(self, X: Any) -> HostArray:
        numbers = self._apply(X, lambda inputs: np.argmax(self._predictions(inputs), axis=1))
        labels: HostArray = self.classes_[numbers]
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        y, predicted, weights = computed(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def _label_weigher(self) -> LabelWeigher | None:
        return None if self.class_weight is None else self._weigh_labels

    def _weigh_labels(self, distinct: HostArray, totals: HostArray) -> LabelWeights:
        labels = distinct.tolist()
        if self.class_weight == "balanced":
            return dict(zip(labels, 1 / np.where(totals > 0, totals, 1), strict=True))
        if not isinstance(self.class_weight, dict):
            raise SpecError(f'class_weight is "balanced" or a dict, not {self.class_weight!r}.')
        # A config file's keys are text, whatever the labels are.
        by_name = {str(label): label for label in labels}
        by_label = {by_name.get(key, key): value for key, value in self.class_weight.items()}
        if unknown := [label for label in by_label if label not in labels]:
            raise SpecError(f"class_weight names {unknown[0]!r}, which is not among {labels}.")
        return by_label

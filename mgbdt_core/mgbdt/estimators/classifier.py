"""`MGBDTClassifier`."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin

from mgbdt.errors import SpecError
from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.examples import Examples, read_weights
from mgbdt.estimators.targets import Classes
from mgbdt.types import HostArray


@dataclass(eq=False, repr=False, kw_only=True)
class MGBDTClassifier(ClassifierMixin, MGBDTEstimator):
    """A multi-layered GBDT for two or more classes."""

    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    """A weight for each label, or "balanced" for an equal total. It multiplies sample weights."""

    saved_as = "classifier"
    _coding_type = Classes

    @property
    def classes_(self) -> HostArray:
        labels: HostArray = self._coding.labels
        return labels

    def predict_proba(self, X: Any) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        return self._apply(X, self._predictions)

    def predict(self, X: Any) -> HostArray:
        numbers = self._apply(X, lambda inputs: np.argmax(self._predictions(inputs), axis=1))
        labels: HostArray = self.classes_[numbers]
        return labels

    def _weigh(self, examples: Examples, held: Examples | None) -> tuple[Examples, Examples | None]:
        if self.class_weight is None:
            return examples, held
        distinct, numbers = np.unique(examples.target, return_inverse=True)
        labels = distinct.tolist()
        if self.class_weight == "balanced":
            totals = np.bincount(numbers, examples.weights)
            by_label = dict(zip(labels, 1 / np.where(totals > 0, totals, 1), strict=True))
        elif isinstance(self.class_weight, dict):
            # A config file's keys are text, whatever the labels are.
            by_name = {str(label): label for label in labels}
            by_label = {by_name.get(key, key): value for key, value in self.class_weight.items()}
            if unknown := [label for label in by_label if label not in labels]:
                raise SpecError(f"class_weight names {unknown[0]!r}, which is not among {labels}.")
        else:
            raise SpecError(f'class_weight is "balanced" or a dict, not {self.class_weight!r}.')

        def weigh(rows: Examples) -> Examples:
            present, places = np.unique(rows.target, return_inverse=True)
            weights = np.array([by_label.get(label, 1.0) for label in present.tolist()])[places]
            weights = weights if rows.weights is None else weights * rows.weights
            return replace(rows, weights=read_weights(weights, len(weights)))

        return weigh(examples), held and weigh(held)

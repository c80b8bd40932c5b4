"""`MGBDTClassifier`."""

import warnings
from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from mgbdt.data.examples import LabelWeights
from mgbdt.data.multilabel import LabelSets, is_multilabel
from mgbdt.data.tables.text import fold, parse_number
from mgbdt.data.targets import Classes, TargetSchema
from mgbdt.distributed import computed, is_dask
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.fitting import LabelWeigher
from mgbdt.estimators.predictors import ClassPredictor
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.types import HostArray


@estimator
class MGBDTClassifier(ClassifierMixin, SupervisedEstimator, ClassPredictor):
    """A multi-layered GBDT for two or more classes, or for several labels of each row.

    A `y` with several columns of 0 and 1 is multi-label.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`. For a multi-label target,
        the positions of its columns.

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
    """A weight for each label, or "balanced" for an equal total. It multiplies sample weights. It
    may name a class that `y` lacks, as a fold may."""

    saved_as = "classifier"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. A multi-label row counts only if all its labels are right."""
        y, predicted, weights = computed(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _kind_of(self, y: Any) -> type[TargetSchema]:
        is_several = is_multilabel(y)
        if is_several and is_dask(y):
            raise SpecError("A multi-label target can't be a Dask collection. Call .compute().")
        if is_several and self.class_weight is not None:
            raise SpecError("class_weight is not for a multi-label target. Pass sample_weight.")
        kind = LabelSets if is_several else Classes
        if self.warm_start and hasattr(self, "model_") and type(self._target_schema) is not kind:
            raise DataError("A warm start can't change between classes and a multi-label target.")
        return kind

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
        _check_absent_classes(by_label, labels)
        return {label: by_label[label] for label in labels if label in by_label}


def _check_absent_classes(by_label: LabelWeights, labels: list[Any]) -> None:
    """A fold may lack a class that has a weight. Object only if another class was likely meant."""
    absent = [key for key in by_label if key not in labels]
    unweighted = [label for label in labels if label not in by_label]
    if not (absent and unweighted):
        return
    matches_nothing = len(absent) >= len(unweighted) == len(labels) > 1
    spellings = {fold(str(label)) for label in unweighted}
    for key in absent:
        if isinstance(labels[0], str):
            is_other_type = not isinstance(key, str)
        else:
            is_other_type = isinstance(key, str) and parse_number(key) is None
        if matches_nothing or is_other_type or fold(str(key)) in spellings:
            raise SpecError(f"class_weight names {key!r}, which is not among {labels}.")
    warnings.warn(
        f"class_weight names {absent[0]!r}, which is not among {labels}. That is harmless if these "
        "rows just lack that class; otherwise check its spelling.",
        stacklevel=2,
    )

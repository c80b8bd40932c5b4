"""`MGBDTClassifier`."""

from dataclasses import KW_ONLY
from typing import Any, Literal

from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from mgbdt.distributed import computed
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.inspection.probing import probe
from mgbdt.estimators.predictors import ClassPredictor, Tables
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.estimators.updating import Updates


@estimator
class MGBDTClassifier(ClassifierMixin, SupervisedEstimator, ClassPredictor, Updates):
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
    """A weight for each class, or "balanced" to give all classes the same total weight. It
    multiplies sample weights, and may name a class that `y` lacks."""

    saved_as = "classifier"
    _task_role = "tasks of a classifier"
    _probe = probe

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, related: Tables = None) -> float:
        """The accuracy. A multi-label row counts only if all its labels are right."""
        y, predicted, weights = computed(y, self.predict(X, related=related), sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

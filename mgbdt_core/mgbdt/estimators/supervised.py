"""What the classifier and the regressor share, and the autoencoder doesn't."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY

from sklearn.utils.validation import check_is_fitted

from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.leaf_view import LayeredLeaves
from mgbdt.estimators.supervised_settings import SupervisedSettings
from mgbdt.interfaces.convex import HasLeaves, LeafView


@estimator
class SupervisedEstimator(MGBDTEstimator, HasLeaves):
    """A multi-layered GBDT that predicts a target."""

    _: KW_ONLY
    monotone_constraints: Mapping[str | int, int] | Sequence[int] | None = None
    """Signs, by the column's name or position, or one for each column. As a column grows, the
    prediction never falls (1), never rises (-1) or is free (0). With two classes, it is the
    second's probability."""

    _settings_type = SupervisedSettings

    def leaf_view(self) -> LeafView:
        """The forests that the scores are linear in, which `regularize` corrects."""
        check_is_fitted(self)
        return LayeredLeaves(self)

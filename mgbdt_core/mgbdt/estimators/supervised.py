"""What the classifier and the regressor share, and the autoencoder doesn't."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY

from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.supervised_settings import SupervisedSettings


@estimator
class SupervisedEstimator(MGBDTEstimator):
    """A multi-layered GBDT that predicts a target."""

    _: KW_ONLY
    monotone_constraints: Mapping[str | int, int] | Sequence[int] | None = None
    """Signs, by the column's name or position, or one for each column. As a column grows, the
    prediction never falls (1), never rises (-1) or is free (0). With two classes, it is the
    second's probability."""

    _settings_type = SupervisedSettings

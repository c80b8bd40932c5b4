"""`TableEstimator`: an `Estimator` that reads a user's table through a `Schema`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

from sklearn.utils.validation import check_is_fitted

from mgbdt.data.notes import Notes
from mgbdt.data.subjects import find_subject
from mgbdt.data.summary import Section, Summary
from mgbdt.estimators.estimator import Estimator, estimator
from mgbdt.estimators.inspection import FeatureImportances
from mgbdt.estimators.predictors import ReadsTables
from mgbdt.estimators.summary import table_sections


@estimator
class TableEstimator(Estimator, FeatureImportances, ReadsTables):
    """An estimator that learns from an array or a data frame.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of str
        Their names, if they had any.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the variation in the predictions.
    schema_ : Schema
        How each column is read.
    """

    _: KW_ONLY
    categorical: Sequence[str | int] | None = None
    """Names or positions of columns to read as categories, besides those that are detected."""
    random_state: Any = None
    """The seed: a whole number, a NumPy generator, or None for a new one in each fit."""

    def summary(self) -> Summary:
        """What the fit read, decided and measured. Print it.

        It shows how each column was read, what was derived or left out, which validation folds were
        used and why, each branch's weight, and the score on held-out rows beside a constant's. It
        also points out a column that gives the target away by itself.
        """
        check_is_fitted(self)
        return Summary.of(type(self).__name__, self._summary_sections())

    def _summary_sections(self) -> list[Section]:
        raise NotImplementedError

    def _table_sections(self, notes: Notes) -> list[Section]:
        return table_sections(self.schema_, notes, self._roles())

    def _roles(self) -> dict[int | None, str]:
        """The columns to which a parameter gives a role, by their positions."""
        subject = find_subject(self.schema_, getattr(self, "subject", None))
        return {subject: "the subject", self.schema_.exposure: "the exposure"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

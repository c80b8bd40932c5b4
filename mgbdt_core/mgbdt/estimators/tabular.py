"""`TableEstimator`: an `Estimator` that reads a user's table through a `Schema`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

from sklearn.utils.validation import check_is_fitted

from mgbdt.data.notes import Notes
from mgbdt.data.subjects import find_subject
from mgbdt.data.summary import Section
from mgbdt.distributed import computed
from mgbdt.errors import SpecError
from mgbdt.estimators.estimator import Estimator, estimator
from mgbdt.estimators.inspection import FeatureImportances
from mgbdt.estimators.predictors import ReadsTables, Tables
from mgbdt.estimators.summary import table_sections
from mgbdt.reporting.probe import Probe
from mgbdt.reporting.summary import Summary, evaluate_given
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas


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
    importances_ : dict of str to float
        The same by name, largest first, with the columns of any related tables.
    schema_ : Schema
        How each column is read.
    """

    _: KW_ONLY
    categorical: Sequence[str | int] | None = None
    """Names or positions of columns to read as categories, besides those that are detected."""
    random_state: Any = None
    """The seed: a whole number, a NumPy generator, or None for a new one in each fit."""

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        related: Tables = None,
    ) -> Summary:
        """What the fit read, decided and measured. Print it, or call its `to_html`.

        It shows how each column was read, what was derived or left out, which validation folds were
        used and why, each branch's weight, and the score on held-out rows beside a constant's. It
        also points out a column that gives the target away by itself.

        Parameters
        ----------
        X, y : table and target, optional
            Test rows for a classifier or regressor. They add scores, calibration, lift,
            importances, actual against expected, effects and the coverage of intervals.
        sample_weight : array of shape (rows,), optional
            How much each test row counts.
        offset : array of shape (rows,), optional
            The test rows' offsets, if `fit` had one.
        related : dict of tables, optional
            Tables, by name, to read in place of those of the `related` parameter.
        """
        check_is_fitted(self)
        with thread_budget(self.n_jobs), serial_blas:
            X, *rest = computed(X, y, sample_weight, offset)
            found = evaluate_given(self._probe, X if X is None else self._joined(X, related), *rest)
        return Summary.of(type(self).__name__, self._summary_sections(), found)

    def _probe(self, X: Any, offset: Any) -> Probe:
        raise SpecError(
            f"The summary of this {type(self).__name__} takes no test rows. That of an "
            "MGBDTClassifier, an MGBDTRegressor or a corrected model does."
        )

    def _summary_sections(self) -> list[Section]:
        raise NotImplementedError

    def _table_sections(self, notes: Notes) -> list[Section]:
        return table_sections(self.schema_, notes, self._roles())

    def _roles(self) -> dict[int | None, str]:
        """The columns to which a parameter gives a role, by their positions."""
        subject = find_subject(self.schema_, getattr(self, "subject", None))
        exposure, time = self.schema_.exposure, self.schema_.time
        return {subject: "the subject", exposure: "the exposure", time: "the time"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

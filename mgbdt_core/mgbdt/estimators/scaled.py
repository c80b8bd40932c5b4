"""`ScaledEstimator`: a `TableEstimator` whose models need finite inputs of about unit spread."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.examples import read_groups, read_table, read_weights
from mgbdt.data.folds import Fold, make_folds
from mgbdt.data.intervals import check_length
from mgbdt.data.table_scaler import TableScaler
from mgbdt.data.tables import Schema
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.settings import saved_params
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.runtime import Key
from mgbdt.types import HostArray, State


class ScaledRows(NamedTuple):
    """The rows that a fit learns from."""

    scaler: TableScaler
    kept: HostArray
    """Their numbers in X."""
    inputs: HostArray
    weights: HostArray
    """Their mean is 1."""
    folds: list[Fold]
    """Splits of the labelled rows, with some on both sides."""


@estimator
class ScaledEstimator(TableEstimator):
    """An estimator that reads its table through a `TableScaler`."""

    _: KW_ONLY
    cv: Any = 5
    """The inner splits: a number of folds, a scikit-learn splitter or a list of splits."""

    _uses_unlabelled: ClassVar[bool] = False

    def _read_rows(
        self, X: Any, y: HostArray, labelled: HostArray, sample_weight: Any, groups: Any, key: Key
    ) -> ScaledRows:
        schema = Schema.infer(read_table(X), self.categorical, type(self).__name__)
        matrix = schema.read(read_table(X))
        check_length(y, len(matrix))
        weights = read_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        if not (labelled := labelled & (weights > 0)).any():
            raise DataError("No row has both a target and a weight above zero.")
        kept = np.flatnonzero(weights if self._uses_unlabelled else labelled)
        # Bent by their ranks, columns would tell a supervised model about the unlabelled rows.
        scaler = TableScaler.fit(schema, matrix[kept], bend=not self._uses_unlabelled)
        groups = read_groups(groups, len(y))
        folds = [
            (kept.searchsorted(train), kept.searchsorted(check))
            for train, check in make_folds(self.cv, matrix, y, False, groups, labelled, key)
            if len(train) and len(check)
        ]
        weights = weights[kept] / weights[kept].mean()
        return ScaledRows(scaler, kept, scaler.encode(matrix[kept]), weights, folds)

    def _adopt_scaler(self, scaler: TableScaler) -> None:
        self._scaler = scaler
        self._adopt_schema(scaler.one_hot.schema)

    def _read(self, X: Any) -> HostArray:
        check_is_fitted(self)
        return self._scaler.read(X)

    def _state(self) -> State:
        check_is_fitted(self)
        return {"params": saved_params(self), "features": self._scaler.state()}

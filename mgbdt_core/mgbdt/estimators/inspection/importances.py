"""Feature importances, from how a model's predictions answer to each original column.

Counting splits would miss dense layers, and trees that read projections of the table.
Probing the whole model treats all layers alike, and a category's indicators and statistics as one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.tables import ReadRows, Schema
from mgbdt.data.tables.quantiles import EDGES, SHARES, values_at
from mgbdt.runtime import thread_budget
from mgbdt.types import HostArray

_TOTAL_PROBES = 2**16
_FEWEST_REPEATS, _MOST_REPEATS = 2, 64
"""How many made-up rows try a value near each of a column's quantiles."""
_BATCH_ROWS, _BATCH_CELLS = 4096, 2**22


class FeatureImportances:
    """Gives an estimator `feature_importances_`. It goes after `BaseEstimator` among the bases."""

    schema_: Schema
    n_jobs: int | None

    @property
    def feature_importances_(self) -> HostArray:
        """Each original column's share of the variation in the predictions. They sum to 1.

        A related table's share goes to the column of X that it is joined by.
        """
        shares, n_columns = self._shares(), len(self.schema_.columns)
        for each in self.schema_.relations:
            own = shares[each.source :][: len(each.credited)]
            shares[next(iter(each.keys), each.row_time)] += own.sum()
        return shares[:n_columns]

    @property
    def importances_(self) -> dict[str, float]:
        """The same shares by name, largest first, with the related tables' columns apart."""
        pairs = zip(self._shares().tolist(), self.schema_.credited, strict=True)
        return {name: share for share, name in sorted(pairs, key=lambda pair: -pair[0])}

    def _shares(self) -> HostArray:
        check_is_fitted(self)
        with thread_budget(self.n_jobs):
            effects = total_effects(self.schema_, self._respond)
        return effects / (effects.sum() or 1)

    def _respond(self: Any, matrix: HostArray) -> HostArray:
        """The predictions for rows as `Schema.read` gives them."""
        predict = self.predict_proba if hasattr(self, "predict_proba") else self.predict
        return np.asarray(predict(ReadRows(matrix)))

    def __dir__(self) -> list[str]:
        # A notebook reads every listed attribute to display an estimator, and these take time.
        return [name for name in super().__dir__() if not name.endswith("importances_")]


def total_effects(schema: Schema, respond: Callable[[HostArray], HostArray]) -> HostArray:
    """The mean squared change in the response when one column is drawn afresh, up to a factor.

    These are Sobol's total indices, for independent columns with the schema's quantiles.
    """
    quantiles, n_columns = schema.quantiles, len(schema.sources)
    repeats = np.clip(_TOTAL_PROBES // quantiles.size, _FEWEST_REPEATS, _MOST_REPEATS)
    tried = _at_shares(schema, (EDGES[:-1] + np.outer(_evenly(repeats), SHARES)).ravel())
    weights = np.tile(SHARES, repeats)
    rows = independent_rows(schema, len(tried))
    usual = respond(rows).reshape(len(rows), -1).astype(np.float64)
    unit = np.abs(usual).max() or 1  # The squares of a huge target would overflow.

    effects = np.zeros(n_columns)
    varying = np.flatnonzero((quantiles != quantiles[0]).any(axis=0))
    size = max(1, min(_BATCH_ROWS // len(rows), _BATCH_CELLS // rows.size))
    for first in range(0, len(varying), size):
        columns = varying[first : first + size]
        probes = np.tile(rows, (len(columns), 1, 1))
        probes[np.arange(len(columns)), :, columns] = tried[:, columns].T
        answers = respond(probes.reshape(-1, n_columns)).reshape(len(columns), *usual.shape)
        effects[columns] = np.square((answers - usual) / unit).sum(axis=2) @ weights
    return np.bincount(schema.sources, effects, len(schema.credited))


def independent_rows(schema: Schema, count: int) -> HostArray:
    """Made-up rows in which each column has its usual values, in an order of its own."""
    return np.random.default_rng(0).permuted(_at_shares(schema, _evenly(count)), axis=0)


def _at_shares(schema: Schema, shares: HostArray) -> HostArray:
    is_code = np.zeros(len(schema.sources), np.bool_)  # Text scores follow the table's own columns.
    is_code[: len(schema.columns)] = [column.is_categorical for column in schema.columns]
    return values_at(schema.quantiles, is_code, shares)


def _evenly(count: int) -> HostArray:
    return (np.arange(count) + 0.5) / count

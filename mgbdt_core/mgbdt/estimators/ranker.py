"""`MGBDTRanker`."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mgbdt.data.examples import read_examples
from mgbdt.data.queries import find_query, read_queries, with_queries
from mgbdt.data.tables.sources import read_table
from mgbdt.distributed import computed
from mgbdt.errors import DataError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.predictors import Tables
from mgbdt.estimators.rank_predictor import RankPredictor
from mgbdt.estimators.supervised import SupervisedEstimator


@estimator
class MGBDTRanker(SupervisedEstimator, RankPredictor):
    """Learns to order the rows of each query, such as the results of one search.

    `y` is each row's grade: 0 if it is not relevant, and higher the more relevant it is. Rows may
    come in any order. Early stopping watches NDCG@10 on queries that were held out.

    Examples
    --------
    >>> import numpy as np
    >>> from mgbdt import MGBDTRanker
    >>> match = np.random.default_rng(0).normal(size=600)
    >>> X = np.column_stack([np.arange(600) // 10, match])
    >>> grades = np.digitize(match, [0.5, 1.5])
    >>> model = MGBDTRanker(query=0, random_state=0).fit(X[:500], grades[:500])
    >>> model.score(X[500:], grades[500:]) > 0.95
    True
    """

    _: KW_ONLY
    query: str | int | None = None
    """The name or position of the column that says which query each row belongs to. It is
    required, and it is not a feature."""

    saved_as = "ranker"
    _task_role = "tasks of a ranker"

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, related: Tables = None) -> float:
        """The mean NDCG@10 of the queries that have a relevant row, or the `task`'s own metric."""
        X, y, sample_weight = computed(read_table(X), y, sample_weight)
        self._require_fitted()
        X = self._joined(X, related)
        predictions = self._apply(X, self._predictions)
        rows = read_examples(self.schema_, self._task, X, y, sample_weight)
        assert self.query is not None
        rows = with_queries(rows, read_queries(self.schema_, X, self.query))
        counted = np.flatnonzero(rows.is_counted)
        rows = rows.take(counted)
        value = self._task.metric(predictions[counted], rows.encoded(self._task), rows.weights)
        if np.isnan(value):
            raise DataError("No query has a relevant row, so there is no order to score.")
        return value

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags

    def _roles(self) -> dict[int | None, str]:
        assert self.query is not None
        return super()._roles() | {find_query(self.schema_, self.query): "the query"}

"""The task of a ranker."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from mgbdt.errors import DataError
from mgbdt.interfaces import Graph, Task, Value
from mgbdt.specs import TaskSpec
from mgbdt.types import HostArray

MAX_GRADE = 31


class RankingSpec(TaskSpec):
    """A grade of relevance for each row of a query. The metric is NDCG."""

    kind: Literal["ranking"] = "ranking"
    cutoff: PositiveInt = 10
    """How many of each query's top rows NDCG counts."""
    gain: Literal["exponential", "linear"] = "exponential"
    """What a row of grade y is worth: 2^y − 1, for grades up to 31, or y itself."""


class Ranking(Task[RankingSpec]):
    """Encodes each grade as its gain. A prediction is a score, of which only the order counts."""

    spec_type = RankingSpec
    traits = frozenset({"queries"})
    default_loss, loss_trait = "query_softmax", "queries"
    width = 1

    @property
    def metric_name(self) -> str:  # type: ignore[override]
        return f"NDCG@{self.spec.cutoff}"

    def read(self, y: Any) -> HostArray:
        grades = super().read(y)
        if grades.size != len(grades):
            raise DataError(f"y must hold one grade for each row, but it has shape {grades.shape}.")
        grades = grades.ravel()
        if len(bad := np.flatnonzero(grades < 0)):
            raise DataError(
                f"y holds a negative grade, {grades[bad[0]]:g} at position {bad[0]}. Give 0 to a "
                "row that is not relevant, and more to better ones."
            )
        if self.spec.gain == "exponential" and grades.max() > MAX_GRADE:
            raise DataError(
                f"y holds the grade {grades.max():g}, but a grade is worth 2^y − 1, so the limit "
                f"is {MAX_GRADE}. For amounts, pass task={{'kind': 'ranking', 'gain': 'linear'}}."
            )
        return grades

    def encode(self, target: HostArray) -> HostArray:
        gains = np.exp2(target.astype(float)) - 1 if self.spec.gain == "exponential" else target
        return gains.clip(max=np.finfo(np.float32).max).astype(np.float32)[:, None]

    def decode(self, predictions: HostArray) -> HostArray:
        return predictions[:, 0].astype(np.float64)

    def export_decode(self, graph: Graph, predictions: Value) -> Value:
        return predictions.astype(np.float64).take(0)

    def metric(
        self, predictions: HostArray, targets: HostArray, weights: HostArray | None
    ) -> float:
        """The mean NDCG of the queries that have a relevant row, or NaN if none has."""
        gains = targets[:, 0].astype(np.float64)
        _, firsts, queries = np.unique(targets[:, 1], return_index=True, return_inverse=True)
        found, best = (self._dcg(each, gains, queries) for each in (predictions[:, 0], gains))
        shares = (best > 0) * (1.0 if weights is None else weights[firsts])
        if not shares.any():
            return np.nan
        return float(np.average(found / np.where(best > 0, best, 1), weights=shares))

    def _dcg(self, scores: HostArray, gains: HostArray, queries: HostArray) -> HostArray:
        """Each query's discounted gain. Tied rows share theirs, so the rows' order has no say."""
        order = np.lexsort((-scores, queries))
        scores, gains, queries = scores[order], gains[order], queries[order]
        ranks = np.arange(len(order)) - queries.searchsorted(queries)
        ties = np.cumsum((ranks == 0) | (scores != np.roll(scores, 1))) - 1
        shared = (np.bincount(ties, gains) / np.bincount(ties))[ties]
        return np.bincount(queries, shared * (ranks < self.spec.cutoff) / np.log2(ranks + 2))

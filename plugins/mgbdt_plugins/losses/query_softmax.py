"""A ranker's loss: the cross-entropy of a softmax over the rows of each query."""

from typing import Literal

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.types import Array

_MAX_SCORE = 300.0
"""Up to this, float64 holds a sum of exponentials."""
_LEAST_CURVATURE = 1e-4


class QuerySoftmaxSpec(LossSpec):
    """A softmax over each query's rows, fitted to their shares of its gain. For `MGBDTRanker`."""

    kind: Literal["query_softmax"] = "query_softmax"


class QuerySoftmax(Loss[QuerySoftmaxSpec]):
    """ListNet's loss (Cao et al. 2007), with gains as its targets, which bounds NDCG (Bruch et al.
    2019). Each query counts once. One with a single row, or with no relevant row, adds nothing."""

    spec_type = QuerySoftmaxSpec
    traits = frozenset({"queries"})

    @property
    def is_likelihood(self) -> bool:
        return True

    def value(self, scores: Array, targets: Array) -> Array:
        chances, wanted = self._shares(scores, targets)
        return (-wanted * self.xp.log(chances + 1e-300)).astype(self.xp.float32)

    def gradient(self, scores: Array, targets: Array) -> Array:
        chances, wanted = self._shares(scores, targets)
        return (chances - wanted).astype(self.xp.float32)[:, None]

    def curvature(self, scores: Array, targets: Array) -> Array:
        chances, _ = self._shares(scores, targets)
        return self.xp.maximum(chances * (1 - chances), _LEAST_CURVATURE).astype(self.xp.float32)

    def _shares(self, scores: Array, targets: Array) -> tuple[Array, Array]:
        """Each row's share of its query's softmax, and of its gain. Both are 0 if it has none."""
        xp, gains, queries = self.xp, targets[:, 0], targets[:, 1].astype(int)
        odds = xp.exp(scores[:, 0].astype(xp.float64).clip(-_MAX_SCORE, _MAX_SCORE))
        all_odds, all_gains = (xp.bincount(queries, each)[queries] for each in (odds, gains))
        has_gain = all_gains > 0
        return has_gain * odds / all_odds, gains / xp.where(has_gain, all_gains, 1)

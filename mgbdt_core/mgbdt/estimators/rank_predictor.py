"""How a fitted ranker predicts, without scikit-learn."""

from typing import Any

from mgbdt.distributed import lazy_on_dask
from mgbdt.estimators.predictors import Predictor, Tables
from mgbdt.types import HostArray


class RankPredictor(Predictor):
    """The predictions of a ranker."""

    @lazy_on_dask()
    def predict(self, X: Any, *, related: Tables = None) -> HostArray:
        """A score for each row. Within a query, show the rows with higher scores first."""
        return self._apply(X, self._decoded, related=related)

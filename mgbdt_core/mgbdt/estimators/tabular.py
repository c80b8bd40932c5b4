"""What scikit-learn asks of any estimator that reads a table through a `Schema`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from mgbdt.data.tables import Schema


class TableEstimator(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _adopt_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.columns)
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

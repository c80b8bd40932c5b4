"""What the censored and semi-supervised estimators share."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator
from sklearn.utils.validation import check_is_fitted

from mgbdt.convex.features import Features
from mgbdt.convex.views import restore_view
from mgbdt.data.examples import read_table, read_weights
from mgbdt.data.folds import Fold, make_folds
from mgbdt.data.intervals import check_length
from mgbdt.data.tables import Schema
from mgbdt.errors import DataError
from mgbdt.estimators.inspection import FeatureImportances
from mgbdt.estimators.settings import Jobs, saved_params
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.interfaces.convex.leaves import LeafView
from mgbdt.runtime import Key
from mgbdt.specs import SolverSpec, Spec
from mgbdt.storage import Saveable
from mgbdt.types import HostArray, State


def _template(ensemble: Any) -> Any:
    if ensemble is not None and not (hasattr(ensemble, "fit") and hasattr(ensemble, "get_params")):
        raise ValueError("Give an unfitted tree ensemble, such as ExtraTreesRegressor().")
    return ensemble


class ConvexSettings(Spec):
    ensemble: Annotated[Any, AfterValidator(_template)]
    solver: Annotated[SolverSpec | None, BeforeValidator(lambda s: None if s == "auto" else s)]
    n_jobs: Jobs

    @classmethod
    def given(cls, estimator: Any) -> Any:
        return cls.parse({name: getattr(estimator, name) for name in cls.model_fields})


class ConvexEstimator(TableEstimator, Saveable, FeatureImportances):
    categorical: Any
    cv: Any

    def _read_rows(
        self, X: Any, y: HostArray, sample_weight: Any, bend: bool
    ) -> tuple[Features, HostArray, HostArray]:
        """The features, X in their terms, and weights whose mean, where they aren't 0, is 1."""
        schema = Schema.infer(read_table(X), self.categorical, type(self).__name__)
        matrix = schema.read(read_table(X))
        check_length(y, len(matrix))
        shares = read_weights(sample_weight, len(y))
        weights = np.ones(len(y)) if shares is None else shares / shares[shares > 0].mean()
        features = Features.fit(schema, matrix[weights > 0], bend)
        return features, features.encode(matrix), weights

    def _folds(
        self, inputs: HostArray, y: HostArray, groups: Any, counted: HostArray, key: Key
    ) -> list[Fold]:
        """The splits of the `counted` rows that have rows on both sides."""
        if groups is not None and (groups := np.asarray(groups)).shape != (len(y),):
            raise DataError(f"groups has shape {groups.shape}, but X has {len(y)} rows.")
        folds = make_folds(self.cv, inputs, y, False, groups, counted, key.child("folds"))
        return [(train, check) for train, check in folds if len(train) and len(check)]

    def _adopt_features(self, features: Features) -> None:
        self._features = features
        self._adopt_schema(features.one_hot.schema)

    def _read(self, X: Any) -> HostArray:
        check_is_fitted(self)
        return self._features.read(X)

    def _state(self) -> State:
        check_is_fitted(self)
        return {"params": saved_params(self), "features": self._features.state()}


def restore_ensemble(state: State, n_inputs: int, n_targets: int) -> LeafView:
    """A saved ensemble, which must take and give this many columns."""
    model = restore_view(state)
    if model.predict(np.zeros((1, n_inputs), np.float32)).shape != (1, n_targets):
        raise ValueError("the ensemble doesn't match the target")
    return model

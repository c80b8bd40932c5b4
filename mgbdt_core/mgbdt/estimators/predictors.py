"""How a fitted classifier or regressor predicts. None of it needs scikit-learn."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from mgbdt.data.background import check_background
from mgbdt.data.exposure import read_exposure
from mgbdt.data.features import describe
from mgbdt.data.multilabel import LabelSets
from mgbdt.data.offsets import add_offset
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import Classes, Numbers, TargetSchema
from mgbdt.distributed import is_dask, lazy_on_dask
from mgbdt.ensemble import Model
from mgbdt.errors import DataError, SpecError
from mgbdt.runtime import parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import ModelSpec
from mgbdt.types import HostArray, State

CHUNK_ROWS = 4096
CHUNK_CELLS = 2**20
"""Prediction works on chunks of rows whose widest matrix has about this many numbers."""


class ReadsTables:
    """Keeps the schema of the training table."""

    def _adopt_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.columns)
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_


class Predictor(ReadsTables):
    """Takes a user's table through a `Model`. The estimators add training to it."""

    n_jobs: int | None
    _target_type: ClassVar[type[TargetSchema]]

    @classmethod
    def _to_predict(cls, state: State) -> Self:
        """As much of a saved estimator as prediction needs."""
        predictor = cls()._adopt(*cls._saved_parts(state, trains=False))
        predictor.n_jobs = state["params"]["n_jobs"]
        return predictor

    @classmethod
    def _saved_parts(cls, state: State, trains: bool) -> tuple[OneHot, TargetSchema, Model]:
        spec = ModelSpec.parse(state["model"]["spec"], saved=True, trains=trains)
        one_hot = OneHot(Schema.from_state(state["schema"]), spec.max_levels)
        target_schema = cls._saved_kind(state["coding"]).from_state(state["coding"], one_hot)
        model = Model.load(spec, state["model"], describe(one_hot))
        if model.widths[-1] not in spec.build_loss().score_widths(target_schema.width):
            raise ValueError("the top layer doesn't match the target")
        check_background(model.background, one_hot.schema)
        for each in model.parts:
            if len(each.residuals.forests) not in (0, target_schema.width):
                raise ValueError("the residuals don't match the target")
            each.residuals.check_width(one_hot.width + (one_hot.schema.exposure is not None))
        return one_hot, target_schema, model

    @classmethod
    def _saved_kind(cls, state: State) -> type[TargetSchema]:
        return cls._target_type

    def _adopt(self, one_hot: OneHot, target_schema: Any, model: Model) -> Self:
        self._one_hot, self._target_schema, self.model_ = one_hot, target_schema, model
        self._loss = model.spec.build_loss()
        self._adopt_schema(one_hot.schema)
        return self

    def _require_fitted(self) -> None:
        if not hasattr(self, "model_"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self, "model_")

    def _predictions(self, inputs: HostArray) -> HostArray:
        """For encoded rows, in the encoded target's terms."""
        predictions: HostArray = self._loss.link(
            self.model_.forward(inputs), self._target_schema.width
        )
        return predictions

    def _apply(self, X: Any, function: Callable[..., HostArray], *beside: HostArray) -> HostArray:
        """Read a table, and apply `function` to its encoded rows a chunk at a time.

        It also gets the same rows of each array that is `beside` the table.
        """
        self._require_fitted()
        size = min(
            max(64, CHUNK_CELLS // max(self._one_hot.width, *self.model_.widths)), CHUNK_ROWS
        )

        def run(chunk: tuple[int, HostArray]) -> HostArray:
            first, rows = chunk
            own = (each[first : first + len(rows)] for each in beside)
            return function(self._one_hot.encode(rows), *own)

        parts, done = [], 0
        for block in self.schema_.read_blocks(read_table(X)):
            chunks = [(done + at, block[at : at + size]) for at in range(0, len(block) or 1, size)]
            done += len(block)
            if len(block) == 1:
                parts.append(run(chunks[0]))
                continue
            with thread_budget(self.n_jobs), serial_blas:
                parts += parallel_map(run, chunks)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


class ClassPredictor(Predictor):
    """The predictions of a classifier."""

    _target_type = Classes

    @property
    def classes_(self) -> HostArray:
        """The labels, in the order of the columns of `predict_proba`."""
        labels: HostArray = self._target_schema.labels
        return labels

    @lazy_on_dask()
    def predict_proba(self, X: Any) -> HostArray:
        """Probabilities, with a column for each of `classes_`."""
        return self._apply(X, self._predictions)

    @lazy_on_dask()
    def predict(self, X: Any) -> HostArray:
        """The likeliest class; or for a multi-label target, 0 or 1 for each label."""
        return self._apply(X, lambda inputs: self._target_schema.decode(self._predictions(inputs)))

    @classmethod
    def _saved_kind(cls, state: State) -> type[TargetSchema]:
        return LabelSets if "n_labels" in state else Classes


class NumberPredictor(Predictor):
    """The predictions of a regressor."""

    _target_type = Numbers
    _target_schema: Numbers
    has_offset_: bool

    def predict(self, X: Any, offset: Any = None) -> HostArray:
        """Predictions in the target's units, shaped as it was.

        Parameters
        ----------
        X : table
            Rows with the columns of training. An `exposure` of 1 gives the rate.
        offset : float or array of shape (rows,), optional
            Needed if `fit` had one. Under a log link, 0 gives the rate for an exposure of 1.
        """
        self._check_offset(offset)
        if offset is None:
            return self._predict(X)
        if is_dask(X):
            raise SpecError("A Dask collection takes no offset. Predict with map_partitions.")
        target = self._target_schema
        values = target.scaling.decode(self._apply(X, self._predictions))
        return target.limit(add_offset(values, offset, self._loss.link_name == "log"))

    @lazy_on_dask()
    def _predict(self, X: Any) -> HostArray:
        target = self._target_schema
        values = target.scaling.decode(self._apply(X, self._predictions))
        if self.schema_.exposure is not None:
            values = values * read_exposure(self.schema_, X)[:, None]
        return target.limit(values)

    def _check_offset(self, offset: Any) -> None:
        self._require_fitted()
        if self.has_offset_ and offset is None:
            raise DataError("This model was fitted with an offset, so pass offset= here too.")
        if offset is not None and not self.has_offset_:
            raise DataError("This model was fitted without an offset, so it takes none.")

    @classmethod
    def _to_predict(cls, state: State) -> Self:
        predictor = super()._to_predict(state)
        predictor.has_offset_ = bool(state["has_offset"])
        return predictor

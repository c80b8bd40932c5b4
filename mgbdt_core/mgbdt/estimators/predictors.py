"""How a fitted classifier or regressor predicts. None of it needs scikit-learn."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np

from mgbdt.data.background import check_background
from mgbdt.data.exposure import read_exposure
from mgbdt.data.offsets import add_offset
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.tables.sources import read_table
from mgbdt.data.times import require_times
from mgbdt.distributed import is_dask, lazy_on_dask
from mgbdt.distributed.lazy import refuse_related
from mgbdt.ensemble import Model
from mgbdt.errors import DataError, SpecError
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import ModelSpec, TaskSpec
from mgbdt.types import HostArray, State

CHUNK_ROWS = 4096
CHUNK_CELLS = 2**20
"""Prediction works on chunks of rows whose widest matrix has about this many numbers."""
_LEAST_CHANCE, _LEAST_DOUBT = 2.0**-150, 2.0**-25
"""Half of float32's steps beside 0 and 1, so that no other probability is clipped."""
Tables: TypeAlias = Mapping[str, Any] | None
"""Related tables by name, for one call."""


class ReadsTables:
    """Keeps the schema of the training table."""

    def _adopt_schema(self, schema: Schema) -> None:
        self.schema_, self.n_features_in_ = schema, len(schema.columns)
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _joined(self, X: Any, related: Tables = None) -> Any:
        """X with its histories in these tables, or else in those of the `related` parameter."""
        schema = self.schema_
        if related is None and not schema.relations:
            return read_table(X)
        refuse_related(X)
        names = [each.name for each in schema.relations]
        if not isinstance(related, Mapping | None) or set(related or ()) - set(names):
            raise DataError(
                f"related takes a dict of tables with the names that they had in training: {names}."
            )
        return schema.joined(
            read_table(X), {**(vars(self).get("related") or {}), **(related or {})}
        )


class Predictor(ReadsTables):
    """Takes a user's table through a `Model`. The estimators add training to it."""

    n_jobs: int | None

    @classmethod
    def _to_predict(cls, state: State) -> Self:
        """As much of a saved estimator as prediction needs."""
        predictor = cls()._adopt(*cls._saved_parts(state, trains=False))
        predictor.n_jobs = state["params"]["n_jobs"]
        return predictor

    @classmethod
    def _saved_parts(cls, state: State, trains: bool) -> tuple[OneHot, Task[Any], Model]:
        spec = ModelSpec.parse(state["model"]["spec"], saved=True, trains=trains)
        one_hot = OneHot(Schema.from_state(state["schema"]), spec.max_levels)
        task = TaskSpec.parse(state["task"], saved=True).build(one_hot, spec.loss)
        task.restore(state["coding"])
        cls._check_task(task)
        model = Model.load(spec, state["model"], one_hot.features, task)
        if model.widths[-1] not in spec.build_loss().score_widths(task.width):
            raise ValueError("the top layer doesn't match the target")
        every = set(range(len(one_hot.schema.columns)))
        if spec.interactions and set().union(*spec.interactions.groups) != every:
            raise ValueError("the interaction constraints don't match the columns")
        check_background(model.background, one_hot.schema)
        return one_hot, task, model

    @staticmethod
    def _check_task(task: Task[Any]) -> None:
        """Refuse a task that has learned its target, if this estimator can't predict with it."""

    def _adopt(self, one_hot: OneHot, task: Task[Any], model: Model) -> Self:
        self._one_hot, self._task, self.model_ = one_hot, task, model
        self._loss = model.spec.build_loss()
        self._adopt_schema(one_hot.schema)
        return self

    def _require_fitted(self) -> None:
        if not hasattr(self, "model_"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self, "model_")

    def _predictions(self, inputs: HostArray) -> HostArray:
        """The predictions for encoded rows, before the task decodes them."""
        predictions: HostArray = self._loss.link(self.model_.forward(inputs), self._task.width)
        return predictions

    def _decoded(self, inputs: HostArray) -> HostArray:
        return self._task.decode(self._predictions(inputs))

    def _apply(
        self, X: Any, function: Callable[..., HostArray], *beside: HostArray, related: Tables = None
    ) -> HostArray:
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
        for block in self.schema_.read_blocks(self._joined(X, related)):
            chunks = [(done + at, block[at : at + size]) for at in range(0, len(block) or 1, size)]
            require_times(self.schema_, block, done)
            done += len(block)
            if len(block) == 1:
                parts.append(run(chunks[0]))
                continue
            with thread_budget(self.n_jobs), serial_blas:
                parts += parallel_map(run, chunks)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


class ClassPredictor(Predictor):
    """The predictions of a classifier."""

    @property
    def classes_(self) -> HostArray:
        """The labels, in the order of the columns of `predict_proba`."""
        return np.asarray(self._task.labels)

    @property
    def _has_label_sets(self) -> bool:
        """Whether a row may have any number of the labels."""
        return self._loss.supports("labels") and not self._task.overrides_probabilities

    @lazy_on_dask()
    def predict_proba(self, X: Any, *, related: Tables = None) -> HostArray:
        """Probabilities, with a column for each of `classes_`.

        `related` has tables, by name, to read in place of those of the `related` parameter.
        """
        return self._apply(X, self._probabilities, related=related)

    def _probabilities(self, inputs: HostArray) -> HostArray:
        return self._task.probabilities(self._predictions(inputs))

    @lazy_on_dask()
    def decision_function(self, X: Any, *, related: Tables = None) -> HostArray:
        """The log odds of `classes_[1]`, or of each of several labels.

        With three classes or more, it is the log of each one's probability. It is computed from
        `predict_proba`, so the two rank rows alike, ties included. Log odds end at 17.3, past which
        a float32 probability is 1.
        """
        chances = self.predict_proba(X, related=related).astype(np.float64)
        chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_DOUBT)
        if not self._has_label_sets and len(self.classes_) != 2:
            return np.log(chances)
        log_odds: HostArray = np.log(chances / (1 - chances))
        return log_odds if self._has_label_sets else log_odds[:, 1]

    @lazy_on_dask()
    def predict(self, X: Any, *, related: Tables = None) -> HostArray:
        """The likeliest class; or for a multi-label target, 0 or 1 for each label."""
        return self._apply(X, self._decoded, related=related)

    @staticmethod
    def _check_task(task: Task[Any]) -> None:
        if task.labels is None:
            raise SpecError(f"The {task.spec.kind!r} task has no labels. Use a regressor.")
        if (task.labels[1:] <= task.labels[:-1]).any():
            raise SpecError(
                f"The labels of the {task.spec.kind!r} task must be sorted, as scikit-learn's "
                "scorers read the columns of predict_proba in that order."
            )


class NumberPredictor(Predictor):
    """The predictions of a regressor."""

    has_offset_: bool

    def predict(self, X: Any, offset: Any = None, *, related: Tables = None) -> HostArray:
        """Predictions in the target's units, shaped as it was.

        Parameters
        ----------
        X : table
            Rows with the columns of training. An `exposure` of 1 gives the rate.
        offset : float or array of shape (rows,), optional
            Needed if `fit` had one. Under a log link, 0 gives the rate for an exposure of 1.
        related : dict of tables, optional
            Tables, by name, to read in place of those of the `related` parameter.
        """
        self._check_offset(offset)
        X = X if is_dask(X) and related is None else self._joined(X, related)
        if offset is None:
            return self._predict(X)
        if is_dask(X):
            raise SpecError("A Dask collection takes no offset. Predict with map_partitions.")
        target = self._numeric_task("offset")
        values = target.scaling.decode(self._apply(X, self._predictions))
        return target.limit(add_offset(values, offset, self._loss.link_name == "log"))

    @lazy_on_dask()
    def _predict(self, X: Any) -> HostArray:
        predictions = self._apply(X, self._predictions)
        if self.schema_.exposure is None:
            return self._task.decode(predictions)
        target, exposure = self._numeric_task("exposure"), read_exposure(self.schema_, X)
        return target.limit(target.scaling.decode(predictions) * exposure[:, None])

    def _numeric_task(self, asked: str) -> NumericTask[Any]:
        if not isinstance(self._task, NumericTask):
            raise SpecError(f"A model of the {self._task.spec.kind!r} task has no {asked}.")
        return self._task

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

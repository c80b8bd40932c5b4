"""What the classifier, the regressor and the autoencoder share."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.examples import Examples, eval_parts, read_examples, read_table
from mgbdt.estimators.settings import Settings, root_key, saved_params
from mgbdt.estimators.targets import Coding
from mgbdt.runtime import parallel_map, thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import BackendSpec, LossSpec, ModelSpec
from mgbdt.specs.presets import Brief
from mgbdt.storage import Saveable
from mgbdt.tables import OneHot, Schema
from mgbdt.training import Callback
from mgbdt.training.fitting import Dataset, fit_chain
from mgbdt.training.network import Network
from mgbdt.training.progress import progress_bar
from mgbdt.training.resolve import require_room, resolve
from mgbdt.types import HostArray, State

CHUNK_CELLS = 2**20
"""Prediction works on chunks of rows whose widest matrix has about this many numbers."""


class MGBDTEstimator(TransformerMixin, BaseEstimator, Saveable):
    _coding_type: ClassVar[type[Coding]]

    def __init__(
        self,
        preset: str = "auto",
        *,
        hidden: Sequence[int] | None = None,
        epochs: int | None = None,
        backend: str | BackendSpec | dict[str, Any] = "native",
        spec: ModelSpec | dict[str, Any] | None = None,
        loss: str | LossSpec | dict[str, Any] | None = None,
        learning_rate: float | None = None,
        head_rate: float | None = None,
        max_depth: int | None = None,
        early_stopping: bool | int | None = None,
        cv: Any = 5,
        categorical: Sequence[str | int] | None = None,
        verbose: bool | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.preset = preset
        self.hidden = hidden
        self.epochs = epochs
        self.backend = backend
        self.spec = spec
        self.loss = loss
        self.learning_rate = learning_rate
        self.head_rate = head_rate
        self.max_depth = max_depth
        self.early_stopping = early_stopping
        self.cv = cv
        self.categorical = categorical
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state

    def check_params(self) -> Settings:
        """Raise `SpecError` for a wrong parameter, without needing data."""
        return Settings.of(self.get_params(deep=False))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        callbacks: Sequence[Callback] = (),
    ) -> Self:
        """Train on a table. If this fails, an earlier fit stays as it was.

        `eval_set` is `(X, y)` or `(X, y, sample_weight)`. Without it, early stopping holds out
        the first fold of `cv`, which keeps each of `groups` on one side.
        """
        settings, key = self.check_params(), root_key(self.random_state)
        kind = self._coding_type
        schema = Schema.infer(read_table(X), self.categorical, type(self).__name__)
        examples = read_examples(schema, kind, X, y, sample_weight, groups)
        held = (
            None if eval_set is None else read_examples(schema, kind, *eval_parts(eval_set, kind))
        )

        n_rows, n_columns = examples.matrix.shape
        brief = Brief(kind.task, n_rows, n_columns, examples.n_targets(kind), settings.backend)
        spec = settings.model_spec(brief)
        one_hot = OneHot(schema, spec.max_levels)
        coding = kind.learn(examples.target, examples.weights, one_hot, spec.loss)
        spec = resolve(spec, settings.backend, kind.task, one_hot.width, coding.width)
        require_room(spec, brief.n_rows, one_hot.width)

        def encode(rows: Examples) -> Dataset:
            return Dataset(one_hot.encode(rows.matrix), coding.encode(rows.target), rows.weights)

        data, valid = encode(examples), encode(held) if held else None
        if valid is None and spec.patience is not None:
            train, check = examples.folds(self.cv, kind, key.child("folds"))[0]
            data, valid = data.take(train), data.take(check)
        with thread_budget(self.n_jobs), serial_blas, progress_bar(self.verbose) as bar:
            model = fit_chain(
                spec, data.counted(), valid and valid.counted(), [*bar, *callbacks], key
            )
        return self._adopt(one_hot, coding, model)

    def transform(self, X: Any, layer: int | None = None) -> HostArray:
        """The last hidden representation, or the outputs of `layer`, counted from 0."""
        check_is_fitted(self)
        stop = self._layer_number(layer) + 1
        return self._apply(X, lambda inputs: self.model_.forward(inputs, stop=stop))

    def get_feature_names_out(self, input_features: Any = None) -> HostArray:
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise DataError(f"input_features should have length equal to {self.n_features_in_}")
            if self.schema_.names not in (None, tuple(input_features)):
                raise DataError("input_features is not equal to feature_names_in_")
        prefix, width = type(self).__name__.lower(), self.model_.widths[self._layer_number(None)]
        return np.array([f"{prefix}{number}" for number in range(width)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _adopt(self, one_hot: OneHot, coding: Any, model: Network) -> Self:
        self._one_hot, self._coding, self.model_ = one_hot, coding, model
        self.schema_, self.spec_ = one_hot.schema, model.spec
        self.history_, self.best_epoch_ = model.history, model.best_epoch
        self._loss = model.spec.build_loss()
        self.n_features_in_ = len(self.schema_.columns)
        if self.schema_.names is not None:
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _layer_number(self, layer: int | None) -> int:
        count = len(self.model_.widths)
        if layer is None:
            return max(count - 2, 0)
        if not -count <= layer < count:
            raise SpecError(f"There is no layer {layer}: this model has layers 0 to {count - 1}.")
        return layer % count

    def _predictions(self, inputs: HostArray) -> HostArray:
        """For encoded rows, in the coding's terms."""
        predictions: HostArray = self._loss.link(self.model_.forward(inputs), self._coding.width)
        return predictions

    def _apply(self, X: Any, function: Callable[[HostArray], HostArray]) -> HostArray:
        """Read a table, and apply `function` to its encoded rows a chunk at a time."""
        check_is_fitted(self)
        matrix = self.schema_.read(read_table(X))
        size = max(64, CHUNK_CELLS // max(self._one_hot.width, *self.model_.widths))

        def run(first: int) -> HostArray:
            return function(self._one_hot.encode(matrix[first : first + size]))

        if len(matrix) == 1:
            return run(0)
        with thread_budget(self.n_jobs), serial_blas:
            return np.concatenate(parallel_map(run, range(0, len(matrix), size)))

    def _state(self) -> State:
        check_is_fitted(self)
        return {
            "params": saved_params(self),
            "schema": self.schema_.state(),
            "coding": self._coding.state(),
            "model": self.model_.dump(),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        params = dict(state["params"])
        if isinstance(params.get("hidden"), list):
            params["hidden"] = tuple(params["hidden"])
        spec = ModelSpec.parse(state["model"]["spec"], saved=True)
        one_hot = OneHot(Schema.from_state(state["schema"]), spec.max_levels)
        coding = cls._coding_type.from_state(state["coding"], one_hot)
        model = Network.load(spec, state["model"], one_hot.width)
        if model.widths[-1] not in spec.build_loss().score_widths(coding.width):
            raise ValueError("the top layer doesn't match the target")
        return cls(**params)._adopt(one_hot, coding, model)

"""What the classifier, the regressor, the ranker and the autoencoder share."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.examples import eval_parts
from mgbdt.data.summary import Section
from mgbdt.data.tables import OneHot
from mgbdt.data.targets import check_same_targets
from mgbdt.distributed import is_dask, lazy_on_dask, require_dask
from mgbdt.ensemble import Model
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.fitting import fit
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.predictors import Predictor, Tables
from mgbdt.estimators.settings import DEFAULT_PRESET, Settings, saved_params
from mgbdt.estimators.summary import model_sections
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.estimators.training_rows import Fitted, TrainingRows
from mgbdt.interfaces import Task
from mgbdt.specs import LossSpec, ModelSpec, PresetSpec
from mgbdt.training import Callback
from mgbdt.types import HostArray, State


@estimator
class MGBDTEstimator(TransformerMixin, TableEstimator, Predictor):
    """A multi-layered GBDT.

    Attributes
    ----------
    spec_ : ModelSpec
        The model that was trained, with every setting filled in.
    model_ : Model
        The trained layers of each branch and ensemble member, and the head that blends them.
    history_ : dict
        The losses by epoch, under `"train"` and `"valid"`, and a branch's under `"NAME/train"`.
    best_epoch_ : int
        The epoch that early stopping chose, for the first branch if there are several.
    """

    preset: str | PresetSpec | dict[str, Any] = DEFAULT_PRESET
    """A named model: one of `mgbdt.available()["presets"]`."""
    _: KW_ONLY
    hidden: Sequence[int] | None = None
    """The widths of the preset's hidden layers. In `"auto"`, `"best"` and `"fast"`, those are the
    neural networks' layers."""
    epochs: int | None = None
    """The most epochs to train for. For trees, an epoch is a few boosting rounds. Here and below,
    None keeps the preset's or spec's value."""
    spec: ModelSpec | dict[str, Any] | None = None
    """A `ModelSpec`, or its dict: a whole model, in place of `preset` and `hidden`."""
    loss: str | LossSpec | dict[str, Any] | None = None
    """What training minimises: one of `mgbdt.available()["losses"]`, or a dict of its `kind` and
    settings."""
    learning_rate: float | None = None
    """The learning rate of all trees."""
    head_rate: float | None = None
    """The learning rate of a linear top layer."""
    max_depth: int | None = None
    """The depth of all trees, from 1 to 12."""
    min_leaf_weight: float | None = None
    """The least total weight of a leaf's rows, in all trees. With Newton steps that is the sum of
    their Hessians, like LightGBM's `min_child_weight`."""
    l2: float | None = None
    """The L2 penalty on leaf values, in all trees. It is added to each leaf's weight."""
    column_fraction: float | None = None
    """The share of columns that each tree may split on."""
    early_stopping: bool | int | None = None
    """Whether to stop when the validation loss stops improving, or how many epochs to wait."""
    bagged: bool | None = None
    """Whether to train a copy of the model on each validation fold, and average them."""
    cv: Any = None
    """The validation folds: a number, a scikit-learn splitter or a list of splits."""
    time_limit: float | None = None
    """The most seconds to train for, though every branch runs at least one epoch. The model then
    depends on the machine's speed."""
    warm_start: bool = False
    """Train a fitted or loaded model further. `epochs` includes the epochs already run."""
    checkpoint: str | os.PathLike[str] | None = None
    """A file for the fit's progress. If it exists, the fit resumes from it."""
    checkpoint_seconds: float = 60.0
    """The time between writes of the checkpoint."""
    text: Sequence[str | int] | None = None
    """Names or positions of free-text columns. By default they are detected; `[]` means none."""
    verbose: bool | None = None
    """Whether to show a progress bar. By default, long fits show one in a terminal or notebook."""

    _settings_type: ClassVar[type[Settings]] = Settings
    _task_role: ClassVar[str]
    """The role under which the default tasks of this estimator are listed."""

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

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask collection
            The table.
        y : array or series
            The target.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        eval_set : tuple, optional
            `(X, y)` or `(X, y, sample_weight)` to stop on, in place of rows that `cv` holds out.
        groups : array of shape (rows,), optional
            The rows of one group stay within one validation fold. With `time`, use `subject`.
        callbacks : list of callable
            Each gets an `Epoch`, with its `step`, `number`, `part` and `losses`, and returns True
            to stop that part's training.
        """
        self._fit(X, y, sample_weight, eval_set, groups, callbacks)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> HostArray:
        """Fit, and give the training rows' representation.

        With branches or bagging, it is out of fold, so that the next model in a pipeline learns
        from rows that look like new ones. A row that no fold holds out gets the best constant.
        """
        rows = self._fit(X, y, **fit_params)
        held_out = rows.out_of_fold_scores() if isinstance(rows, InMemory) else None
        if held_out is None:
            return self.layer_outputs(X)
        constant = np.tile(self.model_.members[0].baseline, len(self.spec_.chains))
        held_out[np.isnan(held_out[:, 0])] = constant
        return held_out

    def transform(self, X: Any, *, related: Tables = None) -> HostArray:
        """The last hidden representation.

        With branches or bagging, it is the branches' scores, averaged over the ensemble members.
        """
        return self.layer_outputs(X, related=related)

    @lazy_on_dask()
    def layer_outputs(
        self, X: Any, layer: int | None = None, *, related: Tables = None
    ) -> HostArray:
        """The outputs of a layer, counted from 0, as an array. By default, `transform`'s layer."""
        check_is_fitted(self)
        stop = self._layer_number(layer) + 1
        return self._apply(
            X, lambda inputs: self.model_.forward(inputs, stop=stop), related=related
        )

    @lazy_on_dask()
    def encode(self, X: Any, *, related: Tables = None) -> HostArray:
        """The table as the first layer gets it: float32, with categories one-hot encoded."""
        check_is_fitted(self)
        return self._one_hot.encode(self.schema_.read(self._joined(X, related)))

    def get_feature_names_out(self, input_features: Any = None) -> HostArray:
        """The names of the columns of `transform`: with branches, such as "trees" or "trees_0"."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise DataError(f"input_features should have length equal to {self.n_features_in_}")
            if self.schema_.names not in (None, tuple(input_features)):
                raise DataError("input_features is not equal to feature_names_in_")
        if branches := self.spec_.branches:
            count = self.spec_.n_scores
            suffixes = [f"_{number}" for number in range(count)] if count > 1 else [""]
            return np.array([each.name + end for each in branches for end in suffixes], object)
        prefix, width = type(self).__name__.lower(), self.model_.widths[self._layer_number(None)]
        return np.array([f"{prefix}{number}" for number in range(width)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        callbacks: Sequence[Callback] = (),
    ) -> TrainingRows:
        settings = self.check_params()
        task = settings.choose_task(self._task_role, y)
        if callable(callbacks):
            raise SpecError("callbacks is a list of functions. Put this one in brackets.")
        sets = [(X, y, sample_weight, groups)]
        if eval_set is not None:
            sets.append(eval_parts(eval_set, task))
            check_same_targets(y, sets[1][1] if y is not None else None)
        place: type[TrainingRows] = InMemory
        if is_dask(X):
            require_dask()
            from mgbdt.estimators.on_dask import OnDask as place
        rows = place(settings, task, type(self).__name__, sets, check_task=self._check_task)
        if settings.warm_start and hasattr(self, "model_"):
            if self._task.spec != task.spec:
                raise DataError(
                    f"A warm start can't change the task from {self._task.spec.to_dict()} to "
                    f"{task.spec.to_dict()}. Set warm_start=False."
                )
            if list(settings.related) != [each.name for each in self.schema_.relations]:
                raise SpecError(
                    "A warm start needs the related= tables of the first fit, and no others. Set "
                    "that parameter, or warm_start=False."
                )
            rows.earlier = Fitted(self._one_hot, self._task, self.model_)
            rows.keeps_preset = self._preset == self._asked_preset()
        self._train(rows, callbacks)
        return rows

    def _train(self, rows: TrainingRows, callbacks: Sequence[Callback]) -> None:
        self._adopt(*fit(rows, callbacks))

    def _asked_preset(self) -> str:
        """The parameters that choose a model's shape."""
        return repr((self.preset, self.hidden, self.bagged, self.loss, self.spec is None))

    def _summary_sections(self) -> list[Section]:
        notes = self.model_.notes.model_copy(update={"scores": ()})
        return [*self._table_sections(notes), *model_sections(self.model_)]

    def _adopt(self, one_hot: OneHot, task: Task[Any], model: Model) -> Self:
        super()._adopt(one_hot, task, model)
        self.spec_, self._preset = model.spec, self._asked_preset()
        self.history_ = model.histories()
        self.best_epoch_ = model.members[0].networks[model.spec.chains[0].name].best_epoch
        return self

    def _layer_number(self, layer: int | None) -> int:
        count = len(self.model_.widths)
        if layer is None:
            return 0 if self.spec_.is_composite else max(count - 2, 0)
        if not -count <= layer < count:
            raise SpecError(f"There is no layer {layer}: this model has layers 0 to {count - 1}.")
        return layer % count

    def _respond(self, matrix: HostArray) -> HostArray:
        predictions = self._predictions(self._one_hot.encode(matrix))
        # A constant target comes back as it was, whatever its scores are.
        scaling = getattr(self._task, "scaling", None)
        return predictions if scaling is None else predictions * (scaling.spread > 0)

    def _state(self) -> State:
        check_is_fitted(self)
        return {
            # A path would mean nothing elsewhere, and a file mustn't choose where a fit writes.
            "params": saved_params(self) | {"checkpoint": None},
            "schema": self.schema_.state(),
            "task": self._task.spec.to_dict(),
            "coding": self._task.state(),
            "model": self.model_.dump(),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        params: dict[str, Any] = {**state["params"], "checkpoint": None}
        if isinstance(params.get("hidden"), list):
            params["hidden"] = tuple(params["hidden"])
        return cls(**params)._adopt(*cls._saved_parts(state, trains=True))

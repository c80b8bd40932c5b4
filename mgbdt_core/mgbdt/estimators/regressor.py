"""`MGBDTRegressor`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from mgbdt.convex import regularize
from mgbdt.data.examples import read_weights
from mgbdt.data.exposure import Exposure
from mgbdt.data.offsets import read_offset, remove_offset
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import check_same_targets
from mgbdt.distributed import computed, is_dask
from mgbdt.ensemble.finishing import match_totals_again
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.inspection.probing import probe
from mgbdt.estimators.intervals import Intervals
from mgbdt.estimators.predictors import NumberPredictor, Tables
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.estimators.training_rows import TrainingRows
from mgbdt.estimators.updating import Updates
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.training import Callback
from mgbdt.training.dataset import Dataset
from mgbdt.types import State


@estimator
class MGBDTRegressor(
    MultiOutputMixin, RegressorMixin, SupervisedEstimator, NumberPredictor, Intervals, Updates
):
    """A multi-layered GBDT for one or many numeric targets.

    Attributes
    ----------
    has_offset_ : bool
        Whether `fit` had an offset, which `predict` then needs too.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from mgbdt import MGBDTRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = MGBDTRegressor("fast", random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.8
    True
    """

    _: KW_ONLY
    exposure: str | int | None = None
    """The name or position of a column, such as the years insured, that is not a feature: the
    prediction is a learned rate times this column."""

    saved_as = "regressor"
    _task_role = "tasks of a regressor"
    _probe = probe

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        callbacks: Sequence[Callback] = (),
        offset: Any = None,
    ) -> Self:
        """Train on a table. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X, y, sample_weight, eval_set, groups, callbacks
            As for `MGBDTClassifier.fit`. `y` may have several columns.
        offset : array of shape (rows,), optional
            A known part of each row's score: for an exposure, the parameter `exposure` is simpler.
            An `eval_set` is then `(X, y, sample_weight, offset)`, whose weights may be None.
        """
        self._fit(X, y, sample_weight, eval_set, groups, callbacks, offset=offset)
        return self

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        related: Tables = None,
    ) -> float:
        """R², averaged over the targets."""
        y, predicted, weights = computed(y, self.predict(X, offset, related=related), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def _check_exposure(self, X: Any, offset: Any) -> None:
        exposure = None if self.exposure is None else Exposure(self.exposure, None)
        if exposure and offset is not None:
            raise SpecError("Give an exposure or an offset, but not both.")
        if exposure and is_dask(X):
            raise SpecError(
                "A fit on a Dask collection takes no exposure. Fit rates instead, with the "
                "exposure as sample_weight."
            )
        is_warm = self.warm_start and hasattr(self, "model_")
        if is_warm and self.schema_.exposure != (exposure and exposure.position(self.schema_)):
            raise SpecError("A warm start can't change the exposure. Set warm_start=False.")

    def _without_offset(
        self, X: Any, y: Any, sample_weight: Any, eval_set: Any, offset: Any
    ) -> tuple[Any, Any, Any]:
        """The target, weights and `eval_set` of the same fit without an offset."""
        held = eval_set[0] if isinstance(eval_set, list) and len(eval_set) == 1 else eval_set
        has_own = isinstance(held, tuple | list) and len(held) == 4 and held[3] is not None
        if eval_set is not None and has_own != (offset is not None):
            raise DataError(
                "Give an offset to both fit and its eval_set, or to neither. With one, the "
                "eval_set is (X, y, sample_weight, offset)."
            )
        if self.warm_start and hasattr(self, "model_"):
            self._check_offset(offset)
        if offset is None:
            return y, sample_weight, eval_set
        if is_dask(X):
            raise SpecError(
                "A fit on a Dask collection takes no offset. Fit rates instead, with the exposure "
                "as sample_weight."
            )
        settings = self.check_params()
        power = settings.variance_power(settings.choose_task(self._task_role), "offset")
        if has_own:
            check_same_targets(y, held[1])
            eval_set = (held[0], *remove_offset(held[1], held[2], held[3], power))
        return *remove_offset(y, sample_weight, offset, power), eval_set

    def _limit_after_offset(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> None:
        """Take the limits of `y` itself, not of `y - offset`, and balance the totals within."""
        task = self._numeric_task("offset")
        y, inputs = task.read(read_table(y)), self.encode(X)
        weights, whole = read_weights(sample_weight, len(y)), task.spec.build()
        whole.learn(y, weights)
        self._task = task = task.with_limits(whole.limits)
        for part in self.model_.parts:
            for finisher in part.finishers:
                finisher.task = task
        known = read_offset(offset, len(y), is_log=False)[:, None] / task.scaling.unit
        rows = Dataset(inputs, task.encode(y), weights, offset=known.astype(np.float32))
        with thread_budget(self.n_jobs), serial_blas:
            match_totals_again(self.model_, rows.counted())

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        *args: Any,
        offset: Any = None,
        **kwargs: Any,
    ) -> TrainingRows:
        self._check_exposure(X, offset)
        rest = self._without_offset(X, y, sample_weight, eval_set, offset)
        trained = copy(self)  # If the correction fails, an earlier fit stays.
        rows = SupervisedEstimator._fit(trained, X, *rest, *args, **kwargs)
        trained.has_offset_ = offset is not None
        if trained.has_offset_ and trained._loss.link_name != "log":
            trained._limit_after_offset(X, y, sample_weight, offset)
        if regularizer := trained.spec_.regularizer:
            X, y, weights = computed(X, y, sample_weight)
            fixed = regularize(
                trained, X, y, regularizer, sample_weight=weights, offset=offset, n_jobs=self.n_jobs
            )
            trained = fixed.model_
        self._adopt(trained._one_hot, trained._task, trained.model_)
        self.has_offset_ = offset is not None
        return rows

    def _state(self) -> State:
        return super()._state() | {"has_offset": self.has_offset_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        model.has_offset_ = bool(state["has_offset"])
        return model

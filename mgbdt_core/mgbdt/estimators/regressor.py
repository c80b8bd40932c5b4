"""`MGBDTRegressor`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from mgbdt.convex import regularize
from mgbdt.data.examples import read_weights
from mgbdt.data.exposure import Exposure
from mgbdt.data.offsets import read_offset, remove_offset
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import Numbers, check_same_targets
from mgbdt.distributed import computed, is_dask
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.intervals import Intervals
from mgbdt.estimators.predictors import NumberPredictor
from mgbdt.estimators.supervised import SupervisedEstimator
from mgbdt.runtime import HOST
from mgbdt.specs.presets import PresetContext
from mgbdt.training import Callback
from mgbdt.training.balance import find_intercept
from mgbdt.training.fitting import Dataset
from mgbdt.types import HostArray, State


@estimator
class MGBDTRegressor(
    MultiOutputMixin, RegressorMixin, SupervisedEstimator, NumberPredictor, Intervals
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

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """R², averaged over the targets."""
        y, predicted, weights = computed(y, self.predict(X, offset), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def _exposure(self) -> Exposure | None:
        if self.exposure is None:
            return None
        return Exposure(self.exposure, self._variance_power("exposure"))

    def _check_exposure(self, X: Any, offset: Any) -> None:
        exposure = self._exposure()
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

    def _variance_power(self, asked: str) -> float | None:
        """That of a loss with a log link, or None for one that depends on differences alone."""
        settings = self.check_params()
        context = PresetContext("numbers", 1000, 10, 1, settings.backend)  # Sizes choose no loss.
        spec = settings.loss or settings.model_spec(context).loss
        loss = spec and spec.build()
        if not loss or (loss.link_name == "identity" and loss.supports("offset")):
            return None
        if loss.link_name != "log" or loss.variance_power is None:
            raise SpecError(
                f"The {loss.spec.kind!r} loss takes no {asked}: it declares neither the trait "
                "'offset' nor a variance power."
            )
        return float(loss.variance_power)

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
        power = self._variance_power("offset")
        if has_own:
            check_same_targets(y, held[1])
            eval_set = (held[0], *remove_offset(held[1], held[2], held[3], power))
        return *remove_offset(y, sample_weight, offset, power), eval_set

    def _limit_after_offset(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> None:
        """Take the limits of `y` itself, not of `y - offset`, and balance the totals within."""
        model, scores = self.model_, self._apply(X, self.model_.forward)
        y, weights = Numbers.read(read_table(y), scores), read_weights(sample_weight, len(scores))
        limits = Numbers.learn(y, weights, self._one_hot, None).limits
        target = self._target_schema = replace(self._target_schema, limits=limits)
        known = read_offset(offset, len(y), is_log=False)[:, None] / target.scaling.unit
        rows = Dataset(scores, target.encode(y), weights, offset=known.astype(np.float32))
        objective = rows.sample(model.spec, HOST).objective
        model.add_intercept(find_intercept(objective, scores, target.encoded_limits))

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        eval_set: Any = None,
        *args: Any,
        offset: Any = None,
        **kwargs: Any,
    ) -> HostArray | None:
        self._check_exposure(X, offset)
        rest = self._without_offset(X, y, sample_weight, eval_set, offset)
        trained = copy(self)  # If the correction fails, an earlier fit stays.
        held_out = SupervisedEstimator._fit(trained, X, *rest, *args, **kwargs)
        trained.has_offset_ = offset is not None
        if trained.has_offset_ and trained._loss.link_name != "log":
            trained._limit_after_offset(X, y, sample_weight, offset)
        if regularizer := trained.spec_.regularizer:
            X, y, weights = computed(X, y, sample_weight)
            fixed = regularize(
                trained, X, y, regularizer, sample_weight=weights, offset=offset, n_jobs=self.n_jobs
            )
            trained = fixed.model_
        self._adopt(trained._one_hot, trained._target_schema, trained.model_)
        self.has_offset_ = offset is not None
        return held_out

    def _state(self) -> State:
        return super()._state() | {"has_offset": self.has_offset_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        model.has_offset_ = bool(state["has_offset"])
        return model

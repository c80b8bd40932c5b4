"""`MGBDTAutoencoder`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeInt
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.reconstruction import Reconstruction
from mgbdt.data.tables import OneHot
from mgbdt.data.tables.sources import read_table
from mgbdt.distributed import computed, lazy_on_dask
from mgbdt.ensemble import Model
from mgbdt.errors import DataError, SpecError
from mgbdt.estimators import masked
from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.fitting import fit
from mgbdt.estimators.in_memory import InMemory
from mgbdt.estimators.masked import THRESHOLD, Blame, ScoresRows
from mgbdt.estimators.settings import Settings
from mgbdt.estimators.training_rows import TrainingRows
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.training import Callback
from mgbdt.types import HostArray, State

USUAL_ROWS = 4096
"""The most training rows whose scores say what is usual."""


class AutoencoderSettings(Settings):
    """The checked parameters of `MGBDTAutoencoder`."""

    contamination: Annotated[float, Field(gt=0, le=0.5)]
    stored_rows: NonNegativeInt


def _has_threshold(model: "MGBDTAutoencoder") -> bool:
    if vars(model).get("offset_", 0) is None:
        raise AttributeError(
            "This autoencoder has no threshold for outliers, as it was fitted on Dask or by "
            "release 0.1. Set its offset_ to a low quantile of score_samples."
        )
    return True


@estimator
class MGBDTAutoencoder(MGBDTEstimator):
    """Learns without a target. It encodes rows, fills missing values and finds anomalies.

    One model rebuilds each row from a narrow code, which `transform` gives. By default a second
    one learns to predict hidden cells from the rest of their row, for `impute`, `score_samples`
    and `blame`. The model keeps no training row, unless you set `stored_rows`.

    Attributes
    ----------
    offset_ : float or None
        The score below which `predict` calls a row an outlier. A fit on Dask leaves it None.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from mgbdt import MGBDTAutoencoder
    >>> X = load_iris().data
    >>> model = MGBDTAutoencoder(random_state=0).fit(X)
    >>> model.transform(X).shape
    (150, 2)
    >>> bool(1 < model.impute([[5.0, 3.4, np.nan, 0.2]])[0, 2] < 2)
    True
    >>> model.predict([[5.0, 3.4, 1.5, 0.2], [5.0, 3.4, 6.0, 0.2]]).tolist()
    [1, -1]
    """

    _: KW_ONLY
    contamination: float = 0.05
    """The share of the training rows that `predict` calls outliers, at most 0.5. If rows repeat, it
    also flags at most this share of the distinct rows."""
    stored_rows: int = 0
    """The most training rows that the model, and its file, keep as neighbours. With 0 it keeps
    means of five similar rows instead, and fills and scores a little less well."""

    saved_as = "autoencoder"
    _settings_type = AutoencoderSettings
    _task_role = "tasks of an autoencoder"

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        callbacks: Sequence[Callback] = (),
    ) -> Self:
        """Train on a table, which may have missing values.

        Parameters
        ----------
        X : table
        y : ignored
        sample_weight : array of shape (rows,), optional
        eval_set : table, optional
            Rows for early stopping, in place of one fold of `cv`.
        groups : array of shape (rows,), optional
            Rows with the same value stay in the same fold, and never share a mean.
        callbacks : list of functions
            Each is called after every epoch of learning the code, and may return True to stop.
        """
        return super().fit(X, None, sample_weight, eval_set, groups, callbacks)

    @lazy_on_dask(lambda model: np.zeros((1, len(model.get_feature_names_out()))))
    def inverse_transform(self, X: Any) -> Any:
        """Rows rebuilt from codes, as a table like the training table."""
        check_is_fitted(self)
        codes = check_array(read_table(X), dtype=np.float32, ensure_min_samples=0)
        layer = self._layer_number(None)
        if codes.shape[1] != (width := self.model_.widths[layer]):
            raise DataError(f"Codes have {width} columns, not {codes.shape[1]}.")
        with thread_budget(self.n_jobs), serial_blas:
            for decoder in self.model_.members[0].networks["main"].layers[layer + 1 :]:
                codes = decoder.forward(codes)
        return self.schema_.restore(self._one_hot.decode(self._coding.scaling.decode(codes)))

    @lazy_on_dask()
    def impute(self, X: Any) -> Any:
        """Fill a table's missing values.

        Returns
        -------
        table
            A copy of X, of the same kind and with the same types, in which only missing values
            have changed. A column that had no value in training is left, and a warning names it.
        """
        return masked.impute(self._masked("impute").filler, X, self.n_jobs)

    @lazy_on_dask()
    def reconstruction_error(self, X: Any) -> HostArray:
        """How far each cell is from the one that is rebuilt from its row's code.

        Returns
        -------
        ndarray of shape (rows, n_features_in_)
            Squared errors, as shares of each column's training variance. A missing value has none,
            and a category that training never saw is wholly wrong.
        """
        check_is_fitted(self)
        return masked.map_rows(self.schema_, X, self._errors, self.n_jobs)

    @lazy_on_dask()
    def score_samples(self, X: Any) -> HostArray:
        """How ordinary each row is.

        Returns
        -------
        ndarray of shape (rows,)
            Low if a cell doesn't fit its row, or the row is far from all training rows. A typical
            row scores about 0, and about a tenth score below -1. A model without masking, such as
            `"paper"`, gives minus the mean of `reconstruction_error`.
        """
        check_is_fitted(self)
        return masked.map_rows(self.schema_, X, self._scores, self.n_jobs)

    @available_if(_has_threshold)  # type: ignore[untyped-decorator]
    @lazy_on_dask()
    def decision_function(self, X: Any) -> HostArray:
        """`score_samples` minus `offset_`, so that outliers are negative."""
        margins: HostArray = self.score_samples(X) - self.offset_
        return margins

    @available_if(_has_threshold)  # type: ignore[untyped-decorator]
    @lazy_on_dask()
    def predict(self, X: Any) -> HostArray:
        """-1 for an outlier, and 1 for an ordinary row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None, **fit_params: Any) -> HostArray:
        """Fit, and give -1 for each outlier among the training rows and 1 for the rest."""
        labels: HostArray = self.fit(X, **fit_params).predict(X)
        return labels

    def blame(self, X: Any, threshold: float = THRESHOLD) -> Blame:
        """Find the cells that don't fit their rows, and the values expected there.

        A row's worst cell is hidden before the others are judged, so that one wrong cell doesn't
        make those that depend on it look wrong too.

        Parameters
        ----------
        X : table
        threshold : float, default=4.0
            A cell is blamed if it misses its prediction by this many of its column's usual errors.
            The default blames a cell in under 1% of ordinary rows.

        Returns
        -------
        Blame
            `cells`, a mask; every cell's `deviations`; and `expected`, X with the blamed cells
            replaced.
        """
        detector = self._masked("blame")
        if not threshold > 0:
            raise SpecError(f"threshold must be above 0, not {threshold}.")
        return masked.blame(detector, computed(X)[0], threshold, self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean of `reconstruction_error`, for choosing among codes."""
        return -float(self.reconstruction_error(X).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags

    def _adopt(self, one_hot: OneHot, task: Any, model: Model) -> Self:
        self._coding = Reconstruction(one_hot, task.scaling)
        self._detector: ScoresRows | None = None
        self.offset_: float | None = None
        return super()._adopt(one_hot, task, model)

    def _train(self, rows: TrainingRows, callbacks: Sequence[Callback]) -> None:
        if not isinstance(rows, InMemory):
            super()._train(rows, callbacks)
            return
        if (seconds := rows.settings.time_limit) is not None:  # The masked chain gets half.
            rows.settings = rows.settings.model_copy(update={"time_limit": seconds / 2})
        fitted, key, detector = fit(rows, callbacks), rows.key.child("masking"), None
        usual = masked.sample_rows(rows.examples, USUAL_ROWS, key.child("usual"))
        sample = rows.examples.matrix[usual]
        with rows.opened():
            if (masking := fitted.model.spec.masking) is not None:
                fills, detects = rows.task.spec.implementation.learners()
                filler = fills.fit(masking, fitted.one_hot, rows, int(self.stored_rows), key)
                detector = detects.fit(filler, sample)
            self._adopt(*fitted)
            self._detector = detector
            scores = masked.in_chunks(self._scores, sample)
            # Many copies of one row must not leave the whole share to the other rows.
            counted = scores, scores[masked.distinct_rows(sample)]
            self.offset_ = min(float(np.quantile(each, self.contamination)) for each in counted)

    def _masked(self, method: str) -> ScoresRows:
        check_is_fitted(self)
        if self._detector is None:
            raise SpecError(
                f"{method} needs a model that was trained on masked rows. Fit the default preset "
                "on rows in memory, or give the spec a 'masking'."
            )
        return self._detector

    def _errors(self, cells: HostArray) -> HostArray:
        return self._coding.errors(cells, self._respond(self._coding.unmarked(cells)))

    def _scores(self, cells: HostArray) -> HostArray:
        if self._detector is not None:
            return self._detector.scores(cells)
        return -self._errors(cells).mean(axis=1)  # type: ignore[no-any-return]

    def _layer_number(self, layer: int | None) -> int:
        hidden = self.model_.widths[:-1]
        return int(np.argmin(hidden)) if layer is None and hidden else super()._layer_number(layer)

    def _state(self) -> State:
        state = super()._state()
        return state | {"masked": self._detector and self._detector.state(), "offset": self.offset_}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = super()._from_state(state)
        if (masking := model.spec_.masking) is not None:
            fills, detects = model._task.spec.implementation.learners()
            filler = fills.from_state(state["masked"], masking, model._one_hot)
            model._detector = detects.from_state(state["masked"], filler)
        model.offset_ = None if state["offset"] is None else float(state["offset"])
        return model

"""`MGBDTAutoencoder`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.examples import read_table
from mgbdt.data.scaling import Profile, Scaling
from mgbdt.data.tables import OneHot
from mgbdt.data.targets import Scaled
from mgbdt.distributed import lazy_on_dask
from mgbdt.errors import DataError
from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.runtime import thread_budget
from mgbdt.runtime.threads import serial_blas
from mgbdt.specs import LossSpec
from mgbdt.training import Callback
from mgbdt.types import HostArray, State

_INFINITE = np.finfo(np.float32).max


@dataclass(frozen=True)
class Reconstruction(Scaled):
    """The table as its own target, scaled so that each original column has a variance of 1."""

    task = "gaps"
    one_hot: OneHot
    scaling: Scaling

    @staticmethod
    def read(y: Any, matrix: HostArray) -> HostArray:
        return np.where(np.abs(matrix) < _INFINITE, matrix, np.nan)

    @staticmethod
    def columns(target: HostArray, one_hot: OneHot) -> HostArray:
        return one_hot.encode(target)

    @classmethod
    def from_profiles(
        cls, profiles: list[Profile], is_flat: bool, one_hot: OneHot, loss: LossSpec | None
    ) -> Self:
        scaling, sources = Scaling.of(profiles), one_hot.sources
        indicator = one_hot.is_indicator
        together = np.sqrt(np.bincount(sources, np.where(indicator, scaling.spread**2, 0)))
        # A column with many levels has a rank beside its indicators, and they share its variance.
        parts = np.bincount(sources, ~indicator) + (together > 0)
        spread = np.where(indicator, together[sources], scaling.spread) * np.sqrt(parts[sources])
        return cls(one_hot, Scaling(scaling.centre, spread))

    @property
    def width(self) -> int:
        return self.one_hot.width

    def encode(self, target: HostArray) -> HostArray:
        return self.scaling.encode(self.one_hot.encode(target))

    def state(self) -> State:
        return self.scaling.state()

    @classmethod
    def from_state(cls, state: State, one_hot: OneHot) -> Self:
        scaling = Scaling.from_state(state)
        if len(scaling.centre) != one_hot.width:
            raise ValueError("the scaling doesn't match the columns")
        return cls(one_hot, scaling)


class MGBDTAutoencoder(MGBDTEstimator):
    """Learns to rebuild its rows. The narrowest hidden layer is the code."""

    saved_as = "autoencoder"
    _target_type = Reconstruction
    _target_schema: Reconstruction

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        eval_set: Any = None,
        groups: Any = None,
        callbacks: Sequence[Callback] = (),
    ) -> Self:
        """`y` is ignored, and `eval_set` may be just a table. Gaps count toward no error."""
        return super().fit(X, None, sample_weight, eval_set, groups, callbacks)

    @lazy_on_dask(lambda model: np.zeros((1, len(model.get_feature_names_out()))))
    def inverse_transform(self, X: Any) -> Any:
        """Rows rebuilt from codes, as a table like the training table."""
        check_is_fitted(self)
        codes, layer = check_array(read_table(X), dtype=np.float32), self._layer_number(None)
        if codes.shape[1] != self.model_.widths[layer]:
            raise DataError(
                f"Codes have {self.model_.widths[layer]} columns, not {codes.shape[1]}."
            )
        with thread_budget(self.n_jobs), serial_blas:
            for decoder in self.model_.members[0].networks["main"].layers[layer + 1 :]:
                codes = decoder.forward(codes)
        return self.schema_.restore(self._one_hot.decode(self._target_schema.scaling.decode(codes)))

    @lazy_on_dask()
    def reconstruction_error(self, X: Any) -> HostArray:
        """The squared error of each original column, as a share of its training variance.

        A gap has no error. A category that training never saw counts as wholly wrong.
        """
        check_is_fitted(self)
        scaling, sources = self._target_schema.scaling, self._one_hot.sources
        starts = np.flatnonzero(np.diff(sources, prepend=-1))

        def errors(inputs: HostArray) -> HostArray:
            rebuilt = self._predictions(inputs) * (scaling.spread > 0)
            squares = np.square(scaling.encode(inputs) - rebuilt, dtype=np.float64)
            return np.add.reduceat(np.nan_to_num(squares), starts, axis=1)

        by_column = self._apply(X, errors)
        if any(column.is_categorical for column in self.schema_.columns):
            by_column[np.isnan(self.schema_.read(read_table(X)))] = 0
            # Two indicators are wrong by 1: the level's own, and the one that was rebuilt.
            wrong = np.broadcast_to(2 / scaling.unit[starts] ** 2, by_column.shape)
            by_column = np.where(self.schema_.unseen(read_table(X)), wrong, by_column)
        return by_column

    def score_samples(self, X: Any) -> HostArray:
        """Higher for more ordinary rows: minus the mean of `reconstruction_error`."""
        scores: HostArray = -self.reconstruction_error(X).mean(axis=1)
        return scores

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def _layer_number(self, layer: int | None) -> int:
        hidden = self.model_.widths[:-1]
        return int(np.argmin(hidden)) if layer is None and hidden else super()._layer_number(layer)

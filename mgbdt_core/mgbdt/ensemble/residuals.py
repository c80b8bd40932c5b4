"""`Residuals`: how a model of numbers errs on rows that it didn't train on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mgbdt.ensemble.quantile_forest import QuantileForest
from mgbdt.interfaces import Loss
from mgbdt.runtime import Key, parallel_map
from mgbdt.types import HostArray, State

if TYPE_CHECKING:
    from mgbdt.training.fitting import Dataset

FEWEST_ROWS, MOST_ROWS, MOST_TARGETS = 10, 20_000, 32


@dataclass(frozen=True)
class Residuals:
    """A quantile forest for each target, in the encoded targets' terms. It may have none."""

    forests: tuple[QuantileForest, ...] = ()

    @classmethod
    def fit(
        cls,
        rows: "Dataset",
        scores: HostArray,
        loss: Loss[Any],
        limits: HostArray,
        key: Key,
        shrink: HostArray | float = 1.0,
    ) -> Self:
        """Learn from held-out rows and their scores. `shrink` multiplies the residuals."""
        weights = np.ones(len(scores)) if rows.weights is None else rows.weights
        usable = np.flatnonzero((weights > 0) & np.isfinite(scores).all(axis=1))
        if len(usable) < FEWEST_ROWS or rows.targets.shape[1] > MOST_TARGETS:
            return cls()
        usable = key.generator().permutation(usable)[:MOST_ROWS]
        rows, predictions = rows.take(usable), predict(loss, scores[usable], limits)
        residuals = shrink * (rows.targets - predictions) / _units(loss, predictions)
        columns = zip(predictions.T, residuals.T, (rows.targets <= limits[0]).T, strict=True)

        def grow(column: tuple[HostArray, HostArray, HostArray]) -> QuantileForest:
            return QuantileForest.fit(rows.inputs, *column, weights[usable], key)

        return cls(tuple(parallel_map(grow, list(columns))))

    def quantiles(
        self, inputs: HostArray, predictions: HostArray, loss: Loss[Any], levels: HostArray
    ) -> HostArray:
        """Of shape (rows, targets, levels), and not yet held to the targets' limits."""
        pairs = zip(self.forests, predictions.T, strict=True)
        residuals = np.stack([forest.predict(inputs, own, levels) for forest, own in pairs], 1)
        return np.asarray(predictions[..., None] + _units(loss, predictions)[..., None] * residuals)

    def state(self) -> list[State]:
        return [forest.state() for forest in self.forests]

    @classmethod
    def from_state(cls, states: list[State], n_inputs: int) -> Self:
        return cls(tuple(QuantileForest.from_state(each, n_inputs) for each in states))


def predict(loss: Loss[Any], scores: HostArray, limits: HostArray) -> HostArray:
    """The predictions that residuals are measured from."""
    return np.asarray(loss.link(scores, limits.shape[1]).clip(*limits))


def _units(loss: Loss[Any], predictions: HostArray) -> HostArray:
    """The spread that the loss expects around each prediction, up to a factor."""
    power = loss.variance_power or 0
    return np.asarray(predictions.astype(np.float64).clip(1e-6) ** (power / 2))

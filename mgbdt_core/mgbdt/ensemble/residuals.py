"""`Residuals`: how a model of numbers errs on rows that it didn't train on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mgbdt.data.exposure import rate_weights
from mgbdt.ensemble.quantile_forest import QuantileForest
from mgbdt.interfaces import Loss
from mgbdt.runtime import Key, parallel_map
from mgbdt.types import HostArray, State

if TYPE_CHECKING:
    from mgbdt.training.fitting import Dataset

FEWEST_ROWS, MOST_ROWS, MOST_TARGETS = 3, 20_000, 32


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
        factor: HostArray | float = 1.0,
    ) -> Self:
        """Learn from held-out rows and their scores. `factor` multiplies the residuals."""
        weights = np.ones(len(scores)) if rows.weights is None else rows.weights
        usable = np.flatnonzero((weights > 0) & np.isfinite(scores).all(axis=1))
        if len(usable) < FEWEST_ROWS or rows.targets.shape[1] > MOST_TARGETS:
            return cls()
        usable = key.generator().permutation(usable)[:MOST_ROWS]
        rows, predictions = rows.take(usable), predict(loss, scores[usable], limits)
        weights, table = weights[usable], _table(rows.inputs, rows.exposure)
        if rows.exposure is not None:  # Intervals should cover rows, however long their exposure.
            weights = weights / rate_weights(rows.exposure, loss.variance_power)
        residuals = factor * (rows.targets - predictions) / _units(loss, predictions, rows.exposure)
        columns = zip(predictions.T, residuals.T, (rows.targets <= limits[0]).T, strict=True)

        def grow(column: tuple[HostArray, HostArray, HostArray]) -> QuantileForest:
            return QuantileForest.fit(table, *column, weights, key)

        return cls(tuple(parallel_map(grow, list(columns))))

    def quantiles(
        self,
        inputs: HostArray,
        predictions: HostArray,
        loss: Loss[Any],
        levels: HostArray,
        exposure: HostArray | None = None,
    ) -> HostArray:
        """Of shape (rows, targets, levels), and not yet held to the targets' limits."""
        table, units = _table(inputs, exposure), _units(loss, predictions, exposure)
        pairs = zip(self.forests, predictions.T, strict=True)
        residuals = np.stack([forest.predict(table, own, levels) for forest, own in pairs], 1)
        return np.asarray(predictions[..., None] + units[..., None] * residuals)

    def check_width(self, n_columns: int) -> None:
        """Raise `ValueError` unless the forests read this many columns beside the prediction."""
        if any(each.forest.n_inputs != n_columns + 1 for each in self.forests):
            raise ValueError("the quantile forest doesn't match the table")

    def state(self) -> list[State]:
        return [forest.state() for forest in self.forests]

    @classmethod
    def from_state(cls, states: list[State]) -> Self:
        return cls(tuple(map(QuantileForest.from_state, states)))


def predict(loss: Loss[Any], scores: HostArray, limits: HostArray) -> HostArray:
    """The predictions that residuals are measured from."""
    return np.asarray(loss.link(scores, limits.shape[1]).clip(*limits))


def _table(inputs: HostArray, exposure: HostArray | None) -> HostArray:
    """The exposure is no feature of the rate, but the errors' shape may depend on it."""
    return inputs if exposure is None else np.column_stack([inputs, exposure])


def _units(loss: Loss[Any], predictions: HostArray, exposure: HostArray | None) -> HostArray:
    """The spread that the loss expects around each prediction, up to a factor."""
    variances = predictions.astype(np.float64).clip(1e-6) ** (loss.variance_power or 0)
    if exposure is not None:
        variances /= rate_weights(exposure, loss.variance_power).clip(1e-300)[:, None]
    return np.asarray(np.sqrt(variances))

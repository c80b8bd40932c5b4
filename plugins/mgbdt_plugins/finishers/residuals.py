"""Learn how a regressor errs on rows that it didn't train on, which gives its quantiles."""

from typing import Any, Literal

import numpy as np

from mgbdt.data.exposure import rate_weights
from mgbdt.errors import SpecError
from mgbdt.interfaces import Finisher, Loss, Scored, TrainedModel
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key, parallel_map
from mgbdt.specs import FinisherSpec
from mgbdt.types import HostArray, State
from mgbdt_plugins.finishers.quantile_forest import QuantileForest

FEWEST_ROWS, MOST_ROWS, MOST_TARGETS = 3, 20_000, 32
_GAIN, _MOST_GAIN = 0.8, 0.25
"""The average of the members errs less than one does on its own fold. If the training error is a
share g below the out-of-fold one, that gain is about 0.8 g³ on validation splits."""
_GAIN_ROWS = 100
"""On this many rows half of that gain is real. On fewer, a low training error is mostly noise."""
_OPTIMISM_ROWS = 6
"""The held-out rows also chose each member's epoch and the head's weights. So their residuals are
too small: on simulated tables, by a factor of about 1 + 6 / √(rows × held-out rows)."""
_PROBE_ROWS = 512


class ResidualsSpec(FinisherSpec):
    """Learns a regressor's held-out errors, for `predict_quantiles` and `predict_interval`."""

    kind: Literal["residuals"] = "residuals"


class Residuals(Finisher[ResidualsSpec]):
    """A quantile forest for each target, in the encoded targets' terms. It may have none."""

    spec_type = ResidualsSpec
    traits = frozenset({"monotone", "interactions", "shards", "quantiles"})
    forests: tuple[QuantileForest, ...] = ()

    def fit(self, model: TrainedModel, key: Key) -> None:
        held, task = model.held_out, self.task
        if not (held and isinstance(task, NumericTask) and task.width <= MOST_TARGETS):
            return
        usable = np.flatnonzero(np.isfinite(held.scores[:MOST_ROWS]).all(axis=1))
        if len(usable) < FEWEST_ROWS:
            return
        usable, limits = key.generator().permutation(usable), task.encoded_limits
        errors, weights, predictions = (x[usable] for x in scaled_errors(task, self.loss, held))
        targets = held.objective.targets[usable]
        exposure = None if held.exposure is None else held.exposure[usable]
        residuals = errors * (self._correction(model, held, task) if model.is_out_of_fold else 1.0)
        table = _table(held.inputs[usable], exposure)
        groups = usable if held.groups is None else held.groups[usable]

        def grow(column: tuple[HostArray, HostArray, HostArray]) -> QuantileForest:
            return QuantileForest.fit(table, *column, weights, groups, key)

        columns = zip(predictions.T, residuals.T, (targets <= limits[0]).T, strict=True)
        self.forests = tuple(parallel_map(grow, list(columns)))

    def quantiles(
        self,
        inputs: HostArray,
        predictions: HostArray,
        levels: HostArray,
        exposure: HostArray | None = None,
    ) -> HostArray:
        if not self.forests:
            raise SpecError(
                "This model kept no residuals of held-out rows, which quantiles and intervals come "
                "from. Fit it again, with early stopping or an eval_set that holds out at least "
                f"{FEWEST_ROWS} rows, and with at most {MOST_TARGETS} targets."
            )
        assert isinstance(self.task, NumericTask)
        table, units = _table(inputs, exposure), _units(self.loss, predictions, exposure)
        # An update removes the floor if its targets lie below it.
        own = zip(self.forests, predictions.T, self.task.limits[0] > -np.inf, strict=True)
        residuals = np.stack([each.predict(table, x, levels, floor) for each, x, floor in own], 1)
        return np.asarray(predictions[..., None] + units[..., None] * residuals)

    def state(self) -> State:
        return {"forests": [forest.state() for forest in self.forests]}

    def restore(self, state: State) -> None:
        self.forests = tuple(map(QuantileForest.from_state, state["forests"]))
        one_hot = self.task.one_hot
        width = self.n_inputs + 1 + bool(one_hot and one_hot.schema.exposure is not None)
        if len(self.forests) not in (0, self.task.width):
            raise ValueError("the residuals don't match the target")
        if any(each.forest.n_inputs != width for each in self.forests):
            raise ValueError("the quantile forest doesn't match the table")

    def _correction(
        self, model: TrainedModel, held: Scored, task: NumericTask[Any]
    ) -> HostArray | float:
        """How much larger the whole model's errors are than the out-of-fold ones."""
        n_held = min(len(held.scores), MOST_ROWS)
        factor: float = 1 + _OPTIMISM_ROWS / np.sqrt(model.n_rows * n_held)
        if model.n_members == 1:
            return factor
        probe = slice(_PROBE_ROWS)
        seen, unseen = (
            _weights(held)[probe]
            @ abs(held.objective.targets[probe] - _predict(task, self.loss, each))
            for each in (model.forward(held.inputs[probe]), held.scores[probe])
        )
        gain = (_GAIN * (1 - seen / unseen.clip(1e-30)) ** 3).clip(0, _MOST_GAIN)
        return np.asarray(factor * (1 - gain / (1 + (_GAIN_ROWS / model.n_rows) ** 2)))


def scaled_errors(
    task: NumericTask[Any], loss: Loss[Any], rows: Scored
) -> tuple[HostArray, HostArray, HostArray]:
    """The rows' errors over the spread that the loss expects, their weights and the predictions."""
    predictions, weights = _predict(task, loss, rows.scores), _weights(rows)
    if rows.exposure is not None:  # Intervals should cover rows, however long their exposure.
        weights = weights / rate_weights(rows.exposure, loss.variance_power)
    units = _units(loss, predictions, rows.exposure)
    return (rows.objective.targets - predictions) / units, weights, predictions


def _predict(task: NumericTask[Any], loss: Loss[Any], scores: HostArray) -> HostArray:
    return np.asarray(loss.link(scores, task.width).clip(*task.encoded_limits))


def _units(loss: Loss[Any], predictions: HostArray, exposure: HostArray | None) -> HostArray:
    """The spread that the loss expects around each prediction, up to a factor."""
    power = loss.variance_power
    variances = predictions.astype(np.float64).clip(1e-6) ** (power or 0)
    if exposure is not None:
        variances /= rate_weights(exposure, power).clip(1e-300)[:, None]
    return np.asarray(np.sqrt(variances))


def _weights(held: Scored) -> HostArray:
    return np.ones(len(held.scores)) if held.weights is None else held.weights


def _table(inputs: HostArray, exposure: HostArray | None) -> HostArray:
    """The exposure is no feature of the rate, but the errors' shape may depend on it."""
    return inputs if exposure is None else np.column_stack([inputs, exposure])

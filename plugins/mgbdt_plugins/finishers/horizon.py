"""Widen the intervals of rows whose date lies past the end of training."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np

from mgbdt.data.lookups import checked_places
from mgbdt.data.tables.magnitudes import LARGEST
from mgbdt.interfaces import Finisher, Scored, TrainedModel
from mgbdt.interfaces.task import NumericTask
from mgbdt.runtime import Key
from mgbdt.specs import FinisherSpec
from mgbdt.storage import checked_array
from mgbdt.types import HostArray, State
from mgbdt_plugins.finishers.backtests import Backtest, run_backtests
from mgbdt_plugins.finishers.residuals import MOST_TARGETS, scaled_errors

SpecType = TypeVar("SpecType", bound=FinisherSpec)
_UNSEEN_DRIFT = 2.0
"""The variance that one span of training adds, for changes of a kind that no backtest met."""
_REACH, _FARTHEST = 0.5, 1000.0
"""In spans: about how far ahead the backtests see, and where distances stop growing."""
_N_RANGES = 4


@dataclass(frozen=True)
class Timeline:
    """One input's training range, and how the errors grow past it."""

    at: int
    end: float
    span: float
    growth: HostArray
    """For each target, the variance that is added at once, and with the squared distance. Its unit
    is the variance of the held-out errors."""

    def distances(self, inputs: HostArray) -> HostArray:
        """How many spans past the end each row lies, as a column. A missing date counts as 0."""
        ahead = (inputs[:, [self.at]].astype(np.float64) - self.end) / self.span
        return np.asarray(np.nan_to_num(ahead).clip(0, _FARTHEST))

    def widening(self, distances: HostArray) -> HostArray:
        added = self.growth[:, 0] + self.growth[:, 1] * _square(distances)
        added = added.clip(0) + _UNSEEN_DRIFT * distances
        return np.asarray(np.sqrt(1 + (distances > 0) * added))

    def moved_on(self, inputs: HostArray) -> "Timeline":
        times = inputs[:, self.at]
        return replace(self, end=float(times[times < LARGEST].max(initial=self.end)))

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_targets: int) -> "Timeline":
        (at,), end, span = checked_places([state["at"]], n_inputs), state["end"], state["span"]
        if not (abs(end) <= LARGEST and 0 < span < np.inf):
            raise ValueError("the range of the training times is impossible")
        growth = checked_array(state["growth"], (n_targets, 2), np.float64)
        return cls(at, float(end), float(span), growth)


class HorizonSpec(FinisherSpec):
    """Widens a regressor's intervals for rows whose date lies past every training date."""

    kind: Literal["horizon"] = "horizon"


class Widening(Finisher[SpecType]):
    """Measures in backtests how much larger the errors are on later rows than on held-out ones."""

    timelines: tuple[Timeline, ...] = ()

    def fit(self, model: TrainedModel, key: Key) -> None:
        if not (self._has_intervals(model) and model.sample and self.task.one_hot):
            return
        schema = self.task.one_hot.schema
        dates = [at for at, x in enumerate(schema.columns) if x.has_calendar or at == schema.time]
        for at in np.flatnonzero(np.isin(self.task.one_hot.picks, dates)).tolist():
            rows = model.sample()
            if timeline := self._timeline(rows, at):
                tests = list(run_backtests(rows, at, False, key))
                self.timelines += (self._calibrated(timeline, tests, model),)

    def widening(self, inputs: HostArray) -> HostArray:
        factors = [each.widening(each.distances(inputs)) for each in self.timelines]
        return np.asarray(np.max(factors, axis=0) if factors else np.ones((len(inputs), 1)))

    def moved_on(self, recent: Scored) -> Self:
        twin = copy(self)
        twin.timelines = tuple(each.moved_on(recent.inputs) for each in self.timelines)
        return twin

    def describe(self) -> list[str]:
        return [
            f"Intervals widen for rows past {self._end_of(each)}: "
            f"{each.widening(np.array([[0.25]])).mean():.1f} times, a quarter of the training "
            "period later."
            for each in self.timelines
            if isinstance(self.task, NumericTask)
        ]

    def state(self) -> State:
        return {"timelines": [dict(vars(each)) for each in self.timelines]}

    def restore(self, state: State) -> None:
        sizes = self.n_inputs, self.task.width
        self.timelines = tuple(Timeline.from_state(each, *sizes) for each in state["timelines"])

    def _has_intervals(self, model: TrainedModel) -> bool:
        is_numeric = isinstance(self.task, NumericTask) and self.task.width <= MOST_TARGETS
        return is_numeric and model.held_out is not None

    def _timeline(self, rows: Scored, at: int) -> Timeline | None:
        """Without any growth yet. None if the input has one value."""
        times = rows.inputs[:, at].astype(np.float64)
        if not len(times := times[abs(times) < LARGEST]) or not np.ptp(times):
            return None
        growth = np.zeros((self.task.width, 2))
        return Timeline(at, float(times.max()), float(np.ptp(times)), growth)

    def _calibrated(
        self, timeline: Timeline, tests: Sequence[Backtest], model: TrainedModel
    ) -> Timeline:
        """Fit the growth to what each pilot's errors gained, in a few ranges of distance."""
        from scipy.optimize import nnls  # Slow to import.

        if not (tests and model.held_out and self._has_intervals(model)):
            return timeline
        # Drift adds as much variance to a good model's errors as to a pilot's.
        unit, terms, gains = (self._sizes(model.held_out)[0] ** 2).clip(1e-12), [], []
        for test in tests:
            usual = self._sizes(test.held_out)[0]
            distances = replace(timeline, end=test.end).distances(test.later.inputs)[:, 0]
            ranges = np.array_split(np.argsort(distances), min(_N_RANGES, len(distances)))
            for rows, size in zip(ranges, self._sizes(test.later, ranges), strict=True):
                terms.append(len(rows) ** 0.5 * np.array([1, _square(distances[rows].mean())]))
                gains.append(len(rows) ** 0.5 * (size**2 - usual**2) / unit)
        growth = np.array([nnls(np.array(terms), x)[0] for x in np.nan_to_num(gains).T])
        timeline = replace(timeline, growth=growth)
        # The errors of an eval_set from the future already hold some of the drift.
        shown = np.mean(timeline.widening(timeline.distances(model.held_out.inputs)) ** 2, axis=0)
        return replace(timeline, growth=growth - np.outer(shown - 1, [1, 0]))

    def _sizes(self, rows: Scored, parts: Sequence[HostArray | slice] = ()) -> list[HostArray]:
        """Each target's mean absolute error, in each part of the rows or else in all."""
        assert isinstance(self.task, NumericTask)
        errors, weights, _ = scaled_errors(self.task, self.loss, rows)
        return [np.average(abs(errors[x]), 0, weights[x]) for x in parts or [slice(None)]]

    def _end_of(self, timeline: Timeline) -> str:
        assert self.task.one_hot is not None
        column = self.task.one_hot.schema.columns[self.task.one_hot.sources[timeline.at]]
        (end,) = column.restore(np.array([timeline.end], np.float32))
        if column.has_calendar:
            end = f"{np.datetime64(end, 'D')}{' UTC' if column.time_zone else ''}"
        return f"{f'{end:.10g}' if isinstance(end, float) else end} in {column.name!r}"


class Horizon(Widening[HorizonSpec]):
    spec_type = HorizonSpec
    traits = frozenset({"monotone", "interactions", "shards", "future"})


def _square(distances: HostArray) -> HostArray:
    """Past what backtests can show, the variance grows no faster than a random walk's."""
    return np.asarray(distances * np.minimum(distances, _REACH))

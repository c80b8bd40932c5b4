"""The calendar as a `TableLayer`."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from mgbdt.interfaces import Feature, Graph, LabelledRows, TableLayer, TrainingColumns, Value
from mgbdt.specs import TableLayerSpec
from mgbdt.types import HostArray, State
from mgbdt_plugins.layers.calendar.choosing import find_useful, sample_rows
from mgbdt_plugins.layers.calendar.clock import (
    DAY,
    PARTS,
    Arithmetic,
    DateColumn,
    DateFeature,
    date_values,
)
from mgbdt_plugins.layers.evidence import SIGNIFICANT

Cycle = Literal["hour", "day", "week", "month", "year"]
CYCLES: dict[Cycle, tuple[int, str, list[str]]] = {
    "hour": (3600, "minute", ["minute"]),
    "day": (DAY, "hour", ["hour", "time of day", "sine of day", "cosine of day"]),
    "week": (7 * DAY, "weekday", ["weekday"]),
    "month": (30 * DAY, "day of month", ["day of month"]),
    "year": (365 * DAY, "month", ["day of year", "sine of year", "cosine of year"]),
}
"""Each cycle's length in seconds, the part that it is tested on, and the parts that it adds."""
_ADDED_PARTS = {tested: added for _, tested, added in CYCLES.values()}
_MAX_PAIRED_COLUMNS = 16


class CalendarSpec(TableLayerSpec):
    """Adds the hour, weekday and season of each date column, and the days between two dates."""

    kind: Literal["calendar"] = "calendar"
    cycles: tuple[Cycle, ...] = tuple(CYCLES)
    """The cycles to try. A column must span 90% of a cycle to get its features."""
    max_differences: NonNegativeInt = 10
    """The most pairs of date columns whose difference is kept."""
    p_value: Annotated[float, Field(gt=0, le=1)] = SIGNIFICANT
    """A cycle or a difference is kept if the target varies along it with a lower p-value."""


class CalendarLayer(TableLayer[CalendarSpec]):
    """Keeps the features for which the training rows give evidence."""

    spec_type = CalendarSpec

    columns: Mapping[int, DateColumn] = {}
    """The date columns, by their positions in the table."""
    dates: Sequence[DateFeature] = ()

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(
            Feature(f"{self.columns[each.source].name} {self._suffix(each)}", each.sources)
            for each in self.dates
        )

    def fit(self, table: TrainingColumns, rows: LabelledRows) -> None:
        self._find_columns(table)
        if not self.columns:
            return
        tested = sample_rows(rows.weights)
        stored = {at: rows.matrix[tested, at] for at in self.columns}
        cycles = self._cycles(stored)

        def candidates(ranked: list[int]) -> dict[DateFeature, HostArray]:
            found = [*_differences([at for at in ranked if at in stored], table), *cycles]
            return dict(zip(found, self._values(found, stored), strict=True))

        useful = find_useful(rows, tested, candidates, self.spec.p_value)
        # Hours and weekdays mostly act together.
        timed = {each.source for each in useful if each.part not in (None, "month")}
        kept = [
            each
            for each in cycles
            if each in useful or (each.source in timed and each.part in ("hour", "weekday"))
        ]
        self._keep(kept, [each for each in useful if each.part is None], stored)

    def fit_sample(self, table: TrainingColumns) -> None:
        """Without a target, keep every cycle that varies, except for the minutes of the hour."""
        self._find_columns(table)
        stored = {
            at: table.columns[at].read(table.cells(at)).astype(np.float32) for at in self.columns
        }
        cycles = [each for each in self._cycles(stored) if each.part != "minute"]
        self._keep(cycles, _differences(list(stored), table), stored)

    def forward(self, matrix: HostArray) -> HostArray:
        return np.array(self._values(self.dates, matrix.T)).T

    def export(self, graph: Graph, matrix: Value) -> Value:
        wide, do = matrix.astype(np.float64), Arithmetic.of(graph)
        found = date_values(self.dates, self.columns, lambda at: wide.columns(at, at + 1), do)
        return graph.join(found).astype(np.float32)

    def describe(self) -> list[str]:
        return [f"{self.columns[each.source].name!r} {self._suffix(each)}" for each in self.dates]

    def state(self) -> State:
        columns = [[at, *column] for at, column in self.columns.items()]
        return {"columns": columns, "features": list(map(list, self.dates))}

    def restore(self, state: State) -> None:
        self.columns = {
            at: DateColumn(str(name), float(offset), zone and str(zone))
            for at, name, offset, zone in state["columns"]
        }
        self.dates = [DateFeature(*each) for each in state["features"]]
        if not np.isfinite([each.offset for each in self.columns.values()]).all():
            raise ValueError("a date column has an impossible offset")
        for each in self.dates:
            is_known = each.part in PARTS or each.since is not None
            if not (is_known and set(each.sources) <= self.columns.keys()):
                raise ValueError("a date feature has no date column, or is unknown")

    def _find_columns(self, table: TrainingColumns) -> None:
        self.columns = {
            at: DateColumn(column.name, column.scale.offset, column.time_zone)
            for at, column in enumerate(table.columns)
            if column.has_calendar and at not in table.excluded
        }

    def _values(
        self, dates: Sequence[DateFeature], stored: Mapping[int, HostArray] | HostArray
    ) -> list[HostArray]:
        return date_values(dates, self.columns, lambda at: stored[at].astype(np.float64))

    def _cycles(self, stored: Mapping[int, HostArray]) -> list[DateFeature]:
        """The part to test of each cycle that a column goes through, if that part varies."""
        found = [
            DateFeature(at, part)
            for at, values in stored.items()
            for cycle, (seconds, part, _) in CYCLES.items()
            if cycle in self.spec.cycles and _span(values) >= 0.9 * seconds
        ]
        pairs = zip(found, self._values(found, stored), strict=True)
        return [feature for feature, values in pairs if _span(values) > 0]

    def _keep(
        self, cycles: list[DateFeature], pairs: list[DateFeature], stored: Mapping[int, HostArray]
    ) -> None:
        dates = [DateFeature(x.source, part) for x in cycles for part in _ADDED_PARTS[str(x.part)]]
        for hour in [each for each in cycles if each.part == "hour"]:
            if hour._replace(part="weekday") in cycles:
                dates.append(hour._replace(part="hour of week"))
            time = hour._replace(part="time of day")
            whole, exact = self._values([hour, time], stored)
            if np.array_equal(whole, exact, equal_nan=True):
                dates.remove(time)
        self.dates = sorted(dates + pairs[: self.spec.max_differences], key=lambda x: x.source)

    def _suffix(self, feature: DateFeature) -> str | None:
        since = feature.since
        return feature.part if since is None else f"days since {self.columns[since].name}"


def _differences(sources: list[int], table: TrainingColumns) -> list[DateFeature]:
    pairs = combinations(sorted(sources[:_MAX_PAIRED_COLUMNS]), 2)
    allowed = filter(table.interactions.allows, pairs) if table.interactions else pairs
    return [DateFeature(later, since=earlier) for earlier, later in allowed]


def _span(values: HostArray) -> float:
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))

"""Choose which features to derive from a table's date columns."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from mgbdt.data.evidence import SIGNIFICANT, Signal, bin_values
from mgbdt.data.tables import Schema
from mgbdt.data.tables.calendar import DAY, DateFeature, date_values
from mgbdt.types import HostArray

CYCLES = {
    "minute": (3600, ["minute"]),
    "hour": (DAY, ["hour", "time of day", "sine of day", "cosine of day"]),
    "weekday": (7 * DAY, ["weekday"]),
    "day of month": (30 * DAY, ["day of month"]),
    "month": (365 * DAY, ["day of year", "sine of year", "cosine of year"]),
}
"""For the part that a cycle is tested on: the cycle's seconds, and the parts that describe it."""
MAX_PAIRED_COLUMNS = 16
MAX_DIFFERENCES = 10
_PARTNERS = 8
_COARSE = 4
_BINS = (32, 8, _COARSE)
_ROUNDS = 3


def propose_features(
    schema: Schema, matrix: HostArray, left_alone: Collection[int] = ()
) -> tuple[DateFeature, ...]:
    """The features that vary among some rows, for when no target can choose among them."""
    sources = _date_columns(schema, left_alone)
    cycles = [(at, key) for at in sources for key in _cycles(schema, matrix, at) if key != "minute"]
    return _features(schema, matrix, cycles, _differences(sources)[:MAX_DIFFERENCES])


def choose_features(
    schema: Schema,
    matrix: HostArray,
    signal: Signal,
    residual: Signal,
    ranked: Sequence[int],
    left_alone: Collection[int] = (),
) -> tuple[DateFeature, ...]:
    """The features for which there is evidence.

    `residual` is what the columns' main effects leave of `signal`, and `ranked` has the columns
    from the strongest to the weakest.
    """
    sources = _date_columns(schema, left_alone)
    partners = [bin_values(matrix[:, at], _COARSE) for at in ranked[:_PARTNERS]]
    pairs = _differences([at for at in ranked if at in sources])
    values = dict(zip(pairs, feature_values(schema, matrix, pairs), strict=True))
    for at in sources:
        values |= {DateFeature(at, key): each for key, each in _cycles(schema, matrix, at).items()}

    def p_value(feature: DateFeature, residual: Signal, centred: list[Signal]) -> float:
        fine, medium, coarse = (bin_values(values[feature], n_bins) for n_bins in _BINS)
        # The residual shows small effects, but has lost a season that the date itself explains.
        targets = [residual, signal] if feature.part else [residual]
        chances = [each.p_value(bins) for each in targets for bins in (fine, coarse)]
        cells = [medium * (_COARSE + 1) + bins for bins in partners]
        crossed = list(map(Signal.p_value, centred, cells))
        return min(*chances, min(crossed) * len(crossed))

    kept: list[DateFeature] = []
    for _ in range(_ROUNDS):  # Strong effects hide weak ones, until they are taken out.
        centred = list(map(residual.within, partners))
        chances = {each: p_value(each, residual, centred) for each in values if each not in kept}
        found = [
            each for each in sorted(chances, key=chances.__getitem__) if chances[each] < SIGNIFICANT
        ]
        if not found:
            break
        kept += found
        known = [matrix[:, ranked[: 4 * _PARTNERS]], *(values[each] for each in kept)]
        residual, _ = signal.without(np.column_stack(known))
    # Hours and weekdays mostly act together.
    timed = {each.source for each in kept if each.part not in (None, "month")}
    cycles = [
        (each.source, each.part)
        for each in values
        if each.part
        and (each in kept or (each.source in timed and each.part in ("hour", "weekday")))
    ]
    differences = [each for each in kept if each.part is None]
    return _features(schema, matrix, cycles, differences[:MAX_DIFFERENCES])


def _date_columns(schema: Schema, left_alone: Collection[int]) -> list[int]:
    return [
        at
        for at, column in enumerate(schema.columns)
        if column.has_calendar and at not in left_alone
    ]


def _cycles(schema: Schema, matrix: HostArray, source: int) -> dict[str, HostArray]:
    """The cycles that a column goes through about once or more, with its place in each."""
    span = np.fmax.reduce(matrix[:, source]) - np.fmin.reduce(matrix[:, source])
    keys = [key for key, (seconds, _) in CYCLES.items() if span >= 0.9 * seconds]
    values = feature_values(schema, matrix, [DateFeature(source, key) for key in keys])
    return {key: each for key, each in zip(keys, values, strict=True) if _n_distinct(each) > 1}


def _differences(sources: list[int]) -> list[DateFeature]:
    pairs = combinations(sorted(sources[:MAX_PAIRED_COLUMNS]), 2)
    return [DateFeature(later, since=earlier) for earlier, later in pairs]


def _features(
    schema: Schema, matrix: HostArray, cycles: list[tuple[int, str]], others: list[DateFeature]
) -> tuple[DateFeature, ...]:
    features = [DateFeature(at, part) for at, key in cycles for part in CYCLES[key][1]]
    for at in [at for at, key in cycles if key == "hour"]:
        if (at, "weekday") in cycles:
            features.append(DateFeature(at, "hour of week"))
        hours, times = (DateFeature(at, part) for part in ("hour", "time of day"))
        whole, exact = feature_values(schema, matrix, [hours, times])
        if np.array_equal(whole, exact, equal_nan=True):
            features.remove(times)
    return tuple(sorted([*features, *others], key=lambda feature: feature.source))


def feature_values(
    schema: Schema, matrix: HostArray, features: Sequence[DateFeature]
) -> list[HostArray]:
    """Each feature's values, for rows as `Schema.read` gives them."""
    return date_values(features, schema.columns, lambda at: matrix[:, at].astype(np.float64))


def _n_distinct(values: HostArray) -> int:
    return len(np.unique(values[~np.isnan(values)]))

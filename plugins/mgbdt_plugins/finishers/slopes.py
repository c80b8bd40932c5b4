"""Estimate how the scores move with time: overall, and for each category."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgbdt.data.lookups import Axis
from mgbdt.data.times import number_periods
from mgbdt.interfaces import Objective, Scored
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import LossSpec
from mgbdt.types import HostArray
from mgbdt_plugins.finishers.backtests import pilot_scores

SLOPE_MEMORY, _LEVEL_MEMORY, _LAG_MEMORY = 0.5, 0.08, 0.02
"""A row's weight falls by a factor of e over this share of the rows' range of time."""
_PARTIALLED = 0.8
"""The share of what other columns say of the time that is taken out of it. With all of it, a
season that names the date would leave nothing to measure the slope by."""
_DOUBT = 3
"""The overall slope is 0 unless its square is this many times its variance between periods."""
_WILD = 3
"""Under a robust loss, errors are capped at this many times their 80th percentile."""


class Slopes(NamedTuple):
    """In scores for each unit of time. Each table has a row for each code of its axis."""

    overall: HostArray
    by_category: list[HostArray]
    levels: list[HostArray]
    """How far each category's newest rows lie from their scores."""
    lag: HostArray
    """The same for all rows together, as trees lag behind a trend at its end."""


def estimate_slopes(
    rows: Scored, baseline: HostArray, at: int, axes: Sequence[Axis], key: Key
) -> Slopes:
    """Slopes along the input `at`, with all other inputs held fixed.

    A pilot that doesn't see the time predicts the target, and another predicts the time itself.
    The slope is that of the first's errors on the second's (Robinson 1988).
    """
    times, every = rows.inputs[:, at].astype(np.float64), np.arange(len(rows.inputs))
    span, codes = np.ptp(times) or 1.0, [(axis.codes(rows.inputs), axis.size) for axis in axes]
    ages = ((times - times.max()) / span)[:, None]
    blind = replace(rows, inputs=rows.inputs.copy(), scores=0 * rows.scores + baseline)
    blind.inputs[:, at] = 0
    steps, weights = _whole_steps(replace(rows, scores=pilot_scores(blind, every, key)))
    weights = weights * np.exp(ages[:, 0] / SLOPE_MEMORY)

    squared, target = LossSpec.parse(default("loss of hidden layers")).build(), ages.astype("f")
    blind = replace(blind, objective=Objective(squared, target, rows.objective.rows))
    guessed = pilot_scores(replace(blind, scores=0 * target + target.mean()), every, key)
    steps, centred, free = (
        x - np.average(x, 0, weights) for x in (steps, ages, ages - _PARTIALLED * guessed)
    )
    lever = weights * centred[:, 0]
    total, spread = lever @ steps, lever @ centred + 1e-12
    periods = number_periods(times, np.ones(len(times), np.bool_))
    misses = _sums(periods, periods.max() + 1, lever[:, None] * (steps - centred * total / spread))
    trust = (1 - _DOUBT * np.sum(misses**2, axis=0) / (total**2 + 1e-30)).clip(0)
    overall = trust * total / np.maximum(lever @ free, 0.05 * spread)

    steps, by_category = steps - free * overall, []
    for own, size in codes:
        counts = _sums(own, size, weights[:, None]) + 1e-30
        steps, within = (
            x - (_sums(own, size, weights[:, None] * x) / counts)[own] for x in (steps, ages)
        )
        slopes = _shrunk(own, size, within, steps, weights)
        steps = steps - within * slopes[own]
        by_category.append(slopes / span)
    levels = category_levels(rows, axes, np.exp(ages[:, 0] / _LEVEL_MEMORY))[1:]
    (lag,) = category_levels(rows, (), np.exp(ages[:, 0] / _LAG_MEMORY))[0]
    return Slopes(overall / span, by_category, levels, lag)


def category_levels(rows: Scored, axes: Sequence[Axis], emphasis: HostArray) -> list[HostArray]:
    """How far the scores should move: overall, and then for each code of each axis."""
    steps, weights = newton_steps(rows)
    weights, ones = weights * emphasis, np.ones((len(steps), 1))
    levels = [np.average(steps, 0, weights)[None]]
    steps = steps - levels[0]
    for axis in axes:
        codes = axis.codes(rows.inputs)
        levels.append(_shrunk(codes, axis.size, ones, steps, weights))
        steps = steps - levels[-1][codes]
    return levels


def newton_steps(rows: Scored) -> tuple[HostArray, HostArray]:
    """The change in each row's scores that its loss asks for, and how much that counts."""
    curvature = rows.objective.curvature(rows.scores).astype(np.float64)
    steps = -rows.objective.gradient(rows.scores) / curvature[:, None]
    return steps, rows.objective.rows.weigh(curvature)


def _whole_steps(rows: Scored) -> tuple[HostArray, HostArray]:
    """A robust loss's Newton step would discount the very rows that a trend has moved furthest."""
    if not rows.objective.loss.supports("robust"):
        return newton_steps(rows)
    errors = (rows.objective.targets - rows.scores).astype(np.float64)
    errors -= np.median(errors, axis=0)
    most = _WILD * np.quantile(abs(errors), 0.8, axis=0)
    return errors.clip(-most, most), rows.objective.rows.weigh(np.ones(len(errors)))


def _shrunk(
    codes: HostArray, size: int, x: HostArray, steps: HostArray, weights: HostArray
) -> HostArray:
    """Each code's regression of the steps on x, shrunk toward 0 by empirical Bayes."""
    weights = weights[:, None]
    totals, spreads = (_sums(codes, size, weights * x * each) for each in (steps, x))
    has_rows = spreads[:, 0] > 1e-9
    # What noise alone would add to the squares below, summed over the codes.
    noise = np.sum(_sums(codes, size, (weights * x * steps) ** 2)[has_rows] / spreads[has_rows], 0)
    excess = (np.sum(totals[has_rows] ** 2 / spreads[has_rows], axis=0) - noise).clip(0)
    variance = excess / (spreads.sum() + 1e-30)
    found = totals * variance / (spreads * variance + noise / max(has_rows.sum(), 1) + 1e-30)
    found[[0, -1]] = 0  # These codes are for unseen and missing values.
    return np.asarray(found)


def _sums(codes: HostArray, size: int, values: HostArray) -> HostArray:
    return np.column_stack([np.bincount(codes, column, size) for column in values.T])

"""Learn the labels, weights and scaling of a partitioned target, from summaries."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mgbdt.data.examples import NO_WEIGHT, LabelWeights
from mgbdt.data.scaling import Profile, profile_columns
from mgbdt.data.targets import TargetReader
from mgbdt.distributed.partitions import Partition, Partitions
from mgbdt.errors import DataError
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask, ScaledTask
from mgbdt.runtime.random import uniforms
from mgbdt.types import HostArray

SAMPLE_VALUES = 2**16
"""Of each target column, for its median. Means and spreads come from every row."""
_SAMPLE_CELLS = 2**22


@dataclass(frozen=True)
class TargetSummary:
    n_counted: int
    digest: int
    row_shape: tuple[int, ...]
    """Of one row's target."""
    labels: HostArray
    totals: HostArray
    """The weight of each label."""
    low: HostArray
    high: HostArray
    """The range of each numeric target."""


def summarise(parts: Partitions, task: TargetReader) -> TargetSummary:
    found: TargetSummary = parts.map(partial(_summarise, task)).fold(_join_summaries)
    if found.n_counted == 0:
        raise DataError(NO_WEIGHT)
    return found


def weigh(parts: Partitions, by_label: LabelWeights) -> Partitions:
    return parts.map(partial(_weigh, by_label))


def learn_target(parts: Partitions, found: TargetSummary, task: Task[Any]) -> None:
    """A task of classes learns from each label once, with its total weight."""
    if not isinstance(task, ScaledTask):
        task.learn(found.labels, found.totals)
        return
    table = task.one_hot if task.supports("unsupervised") else None
    width = table.width if table else math.prod(found.row_shape)
    share = min(SAMPLE_VALUES, _SAMPLE_CELLS / width) / found.n_counted
    profiles, sample = parts.map(partial(_profile, task, share)).fold(_join_profiles)
    profiles = list(map(_with_medians, profiles, profile_columns(sample, None)))
    task.learn_profiles(profiles, found.row_shape == ())


def _summarise(task: TargetReader, part: Partition) -> TargetSummary:
    target, labels, totals = part.examples.target, np.empty(0), np.empty(0)
    if task.supports("categorical"):
        labels, numbers = np.unique(target, return_inverse=True)
        totals = np.bincount(numbers, part.examples.weights).astype(np.float64)
    columns = target.reshape(len(target), -1) if isinstance(task, NumericTask) else np.empty((1, 0))
    sizes = part.examples.n_counted, part.digest(task), target.shape[1:]
    return TargetSummary(*sizes, labels, totals, columns.min(axis=0), columns.max(axis=0))


def _join_summaries(one: TargetSummary, other: TargetSummary) -> TargetSummary:
    if (one.labels.dtype.kind in "UO") != (other.labels.dtype.kind in "UO"):
        raise DataError("Labels must be all text or all numbers, but the partitions of y differ.")
    labels, places = np.unique(np.concatenate([one.labels, other.labels]), return_inverse=True)
    totals = np.bincount(places, np.concatenate([one.totals, other.totals]))
    digest = (one.digest + other.digest) % 2**64
    low, high = np.minimum(one.low, other.low), np.maximum(one.high, other.high)
    n_counted = one.n_counted + other.n_counted
    return TargetSummary(n_counted, digest, one.row_shape, labels, totals, low, high)


def _weigh(by_label: LabelWeights, part: Partition) -> Partition:
    return replace(part, examples=replace(part.examples, weights=part.examples.weighed(by_label)))


_Profiles = tuple[list[Profile], HostArray]
"""And a sample of each column."""


def _profile(task: ScaledTask[Any], share: float, part: Partition) -> _Profiles:
    columns = task.columns(part.examples.target)
    sampled = part.counted & (uniforms(0, part.first, len(columns)) < share)
    return profile_columns(columns, part.examples.weights), np.sort(columns[sampled], axis=0)


def _join_profiles(one: _Profiles, other: _Profiles) -> _Profiles:
    return list(map(_join_moments, one[0], other[0])), np.vstack([one[1], other[1]])


def _join_moments(one: Profile, other: Profile) -> Profile:
    if not (one.weight and other.weight):
        return one if one.weight else other
    weight = one.weight + other.weight
    first, second = one.weight / weight, other.weight / weight
    spread = math.hypot(  # Squares of 1e200 would overflow.
        math.sqrt(first) * one.spread,
        math.sqrt(second) * other.spread,
        math.sqrt(first * second) * (one.mean - other.mean),
    )
    low, high = min(one.low, other.low), max(one.high, other.high)
    return Profile(low, high, weight, first * one.mean + second * other.mean, spread)


def _with_medians(whole: Profile, sample: Profile) -> Profile:
    """A sample may miss the few rows that differ from the rest, or that aren't missing."""
    median = sample.median if sample.weight else whole.mean
    typical = sample.typical or max(whole.high - median, median - whole.low)
    return whole._replace(median=median, typical=typical)

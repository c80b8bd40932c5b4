"""Target statistics for categorical columns with many levels."""

from dataclasses import dataclass, replace

import numpy as np

from mgbdt.data.folds import make_folds
from mgbdt.data.tables import OneHot
from mgbdt.runtime import Key
from mgbdt.specs import ModelSpec
from mgbdt.storage import checked_array
from mgbdt.training.fitting import Dataset
from mgbdt.types import HostArray, State

MAX_STATISTICS = 8
"""For each column. A wider target is summarised by its principal components."""
N_FOLDS = 8


@dataclass(frozen=True)
class Codes:
    """Which encoded columns hold category codes, and how many levels each has."""

    columns: tuple[int, ...] = ()
    n_levels: tuple[int, ...] = ()

    @classmethod
    def of(cls, one_hot: OneHot, spec: ModelSpec) -> "Codes":
        sources = [one_hot.schema.columns[source] for source in one_hot.sources]
        places = [
            int(place)
            for place in np.flatnonzero(~one_hot.is_indicator)
            if spec.statistics and sources[place].is_categorical
        ]
        return cls(tuple(places), tuple(len(sources[place].levels) for place in places))

    def added_width(self, n_scores: int) -> int:
        return len(self.columns) * min(n_scores, MAX_STATISTICS)


@dataclass(frozen=True)
class Statistics:
    """Each level's mean target, shrunk toward the overall mean, which is 0 here."""

    codes: Codes
    tables: list[HostArray]
    """A row for each level, and a last one for gaps and unseen levels."""

    @classmethod
    def fit(
        cls, codes: Codes, data: Dataset, n_scores: int, key: Key
    ) -> tuple["Statistics", Dataset]:
        """Also gives the training rows with their statistics, each taken from other rows only."""
        if not codes.columns:
            return cls(codes, []), data
        weights = np.ones(len(data.inputs)) if data.weights is None else data.weights
        weights = weights / weights.mean()
        signal = _signal(data.targets, weights, min(n_scores, MAX_STATISTICS))
        everything = np.ones(len(weights), np.bool_)
        groups = data.groups if data.groups is not None and np.ptp(data.groups) else None
        folds = make_folds(N_FOLDS, data.inputs, data.targets, False, groups, everything, key)
        tables, parts = [], [data.inputs]
        for column, n_levels in zip(codes.columns, codes.n_levels, strict=True):
            levels = _levels(data.inputs[:, column], n_levels)
            tables.append(_shrunk_means(levels, n_levels, signal, weights))
            parts.append(np.zeros(signal.shape, np.float32))
            for train, valid in folds:
                table = _shrunk_means(levels[train], n_levels, signal[train], weights[train])
                parts[-1][valid] = table[levels[valid]]
        return cls(codes, tables), replace(data, inputs=np.hstack(parts))

    def apply(self, inputs: HostArray) -> HostArray:
        if not self.tables:
            return inputs
        found = [
            table[_levels(inputs[:, column], len(table) - 1)]
            for column, table in zip(self.codes.columns, self.tables, strict=True)
        ]
        return np.hstack([inputs, *found])

    def state(self) -> State:
        return {"tables": self.tables}

    @classmethod
    def from_state(cls, state: State, codes: Codes, n_scores: int) -> "Statistics":
        shapes = [(n_levels + 1, min(n_scores, MAX_STATISTICS)) for n_levels in codes.n_levels]
        pairs = zip(state["tables"], shapes, strict=True)
        return cls(codes, [checked_array(table, shape) for table, shape in pairs])


def _levels(codes: HostArray, n_levels: int) -> HostArray:
    return np.where(np.isnan(codes), n_levels, codes).astype(np.intp)


def _signal(targets: HostArray, weights: HostArray, width: int) -> HostArray:
    centred = targets - np.average(targets, 0, weights).astype(np.float32)
    if centred.shape[1] > width:
        centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -width:]
    return np.asarray(centred)


def _shrunk_means(
    levels: HostArray, n_levels: int, signal: HostArray, weights: HostArray
) -> HostArray:
    """Empirical Bayes: shrink by the ratio of the variance within levels to that between them."""
    signal = signal - np.average(signal, 0, weights)
    counts = np.bincount(levels, weights, n_levels + 1)[:, None]
    sums = np.stack([np.bincount(levels, weights * each, n_levels + 1) for each in signal.T], 1)
    n_seen, total = np.count_nonzero(counts), weights.sum()
    explained = np.sum(sums**2 / np.maximum(counts, 1e-30))
    within = (weights @ np.sum(signal**2, axis=1) - explained) / max(total - n_seen, 1)
    between = (explained - (n_seen - 1) * within) / total
    prior = np.clip(within / between, 0.5, 200) if between > 0 else 200
    means: HostArray = sums / (counts + prior)
    return means.astype(np.float32)

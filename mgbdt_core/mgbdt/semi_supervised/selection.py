"""Decide, on held-out labels, whether any graph beats ignoring the unlabelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg

from mgbdt.convex.graphs import reached_by
from mgbdt.data.folds import Fold
from mgbdt.data.notes import Score
from mgbdt.runtime import parallel_map
from mgbdt.types import HostArray

SMOOTHING = 0.01
ANCHORS = (1e-2, 1e-3, 1e-5)
STANDARD_ERRORS = 2.0
LARGE_GAIN, LARGE_GAIN_ERRORS = 0.75, 1.5
"""A graph that removes this share of the squared error needs fewer standard errors. Such a gain
comes from mending a few gross mistakes, which inflate the standard error too."""
MIN_CHECKED = 10
"""With fewer held-out labels than this, a standard error means little."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A graph, and the cost of moving an unlabelled row from its supervised prediction."""

    graph: Any
    anchor: float

    def propagate(self, labels: HostArray, weights: HostArray, start: HostArray) -> HostArray:
        """The semi-supervised problem without trees (K = I). Unlabelled rows have weight 0.

        It costs a small part of the real one, which makes it the thing to cross-validate.
        """
        known = weights > 0
        laplacian = SMOOTHING * csgraph.laplacian(reached_by(self.graph, known))
        start = np.where(known[:, None], labels, start)
        system = (laplacian + sparse.diags_array(np.where(known, weights, self.anchor))).tocsr()
        jacobi = sparse.diags_array(1 / system.diagonal())
        moves = [cg(system, -pull, rtol=1e-4, M=jacobi)[0] for pull in (laplacian @ start).T]
        return np.asarray(start + np.column_stack(moves))


@dataclass(frozen=True, eq=False)
class Trial:
    """What was learned without one fold's labels."""

    fold: Fold
    supervised: HostArray
    """Predictions for every row."""
    graphs: Sequence[Any]


class Choice(NamedTuple):
    option: tuple[int, float] | None
    """The number of the best graph and its anchor, if it gains enough over supervised learning."""
    scores: tuple[Score, ...] = ()
    """The mean squared error that the choice had on the held-out labels, if there were any."""


def choose(trials: Sequence[Trial], labels: HostArray, weights: HostArray) -> Choice:
    """Try each graph with each anchor."""
    if not trials:
        return Choice(None)
    checked = np.concatenate([trial.fold[1] for trial in trials])
    errors = np.concatenate([_errors(t.supervised, labels, weights, t.fold[1]) for t in trials])
    constant = sum(
        _errors(np.average(labels[train], 0, weights[train]), labels, weights, check).sum()
        for train, check in (trial.fold for trial in trials)
    )

    def scores(left: HostArray) -> tuple[Score, ...]:
        value, usual = np.array([left.sum(), constant]) / weights[checked].sum()
        return (Score(name="squared error", value=value, constant=usual, n_rows=len(checked)),)

    if len(checked) < MIN_CHECKED:
        return Choice(None, scores(errors))
    options = list(product(range(len(trials[0].graphs)), ANCHORS))
    gains = [
        np.concatenate(parallel_map(partial(_gains, *option, labels, weights), trials))
        for option in options
    ]
    sure = [at for at, gain in enumerate(gains) if _is_sure(gain, errors)]
    if not sure:
        return Choice(None, scores(errors))
    best = max(sure, key=lambda at: gains[at].mean())
    return Choice(options[best], scores(errors - gains[best]))


def _is_sure(gains: HostArray, errors: HostArray) -> bool:
    needed = LARGE_GAIN_ERRORS if gains.sum() > LARGE_GAIN * errors.sum() else STANDARD_ERRORS
    return bool(gains.mean() > needed * gains.std(ddof=1) / np.sqrt(len(gains)))


def _errors(fit: HostArray, labels: HostArray, weights: HostArray, rows: HostArray) -> HostArray:
    return np.asarray(weights[rows] * ((fit - labels)[rows] ** 2).sum(axis=1))


def _gains(
    graph: int, anchor: float, labels: HostArray, weights: HostArray, trial: Trial
) -> HostArray:
    """By how much the graph lowers each held-out row's squared error."""
    train, check = trial.fold
    seen = np.zeros(len(weights))
    seen[train] = weights[train]
    spread = Candidate(trial.graphs[graph], anchor).propagate(labels, seen, trial.supervised)
    before, after = (_errors(fit, labels, weights, check) for fit in (trial.supervised, spread))
    return np.asarray(before - after)

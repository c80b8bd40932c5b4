"""Fit the linear model of a text column, and score its training rows out of fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgbdt.data.evidence import Signal
from mgbdt.data.folds import Fold
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.words import TextModel, learn_terms
from mgbdt.types import HostArray

N_FOLDS = 8
_PENALTIES = (3.0, 20.0)
_LEAST_AGREEMENT = 3.0
_COMMON_SHARE = 0.05
"""A text in more of the rows than this is a stock phrase, and not a sign of copied rows."""


def fit_text(
    source: int,
    cells: Cells,
    signal: Signal,
    groups: HostArray,
    outer_folds: Sequence[Fold] = (),
) -> tuple[TextModel, HostArray] | None:
    """The model, and each row's scores from other rows only. None if the text predicts nothing.

    Rows that one of `outer_folds` validates on are scored from that fold's training rows.
    """
    places = cells.per_row(np.arange(len(cells.values)), -1)
    rows = np.flatnonzero((places >= 0) & (signal.weights > 0))
    if len(rows) < 2 * N_FOLDS:
        return None
    used, numbers = np.unique(places[rows], return_inverse=True)
    try:
        terms, idf, vectors = learn_terms(list(map(str, cells.values[used].tolist())))
    except ValueError:  # No two texts share a term.
        return None
    vectors, own = vectors[numbers], signal.take(rows)
    units = _units(numbers, np.unique(groups[rows], return_inverse=True)[1])
    dealt = np.random.default_rng(0).permutation(units.max() + 1)[units] % N_FOLDS
    folds = [(np.flatnonzero(dealt != at), np.flatnonzero(dealt == at)) for at in np.unique(dealt)]
    if len(folds) < 2:
        return None

    def fit(train: HostArray, penalty: float) -> HostArray:
        return _ridge(vectors[train], own.values[train], own.weights[train], penalty)

    def agreement(penalty: float) -> float:
        train, valid = folds[0]
        return own.take(valid).agreement(vectors[valid] @ fit(train, penalty), units[valid])

    penalty = max(_PENALTIES, key=agreement)
    scores, weights = np.zeros(own.values.shape), np.zeros((len(terms), own.values.shape[1]))
    for train, valid in folds:
        fitted = fit(train, penalty)
        scores[valid] = vectors[valid] @ fitted
        weights += fitted / len(folds)
    if own.agreement(scores, units) < _LEAST_AGREEMENT:
        return None
    for outer in outer_folds:
        train, valid = (np.flatnonzero(np.isin(rows, side)) for side in outer)
        scores[valid] = vectors[valid] @ fit(train, penalty) if len(train) else 0
    model = TextModel(source, terms, idf, weights.astype(np.float32))
    by_row = np.full((len(places), model.width), np.nan, np.float32)
    by_row[rows] = scores
    if len(unweighted := np.flatnonzero(signal.weights == 0)):
        by_row[unweighted] = model.scores(cells)[unweighted]
    return model, by_row


def _units(texts: HostArray, groups: HostArray) -> HostArray:
    """Number the rows that must share a fold: a group, or else the rows with equal texts."""
    is_common = np.bincount(texts)[texts] > max(_COMMON_SHARE * len(texts), 2 * N_FOLDS)
    units = np.where((np.bincount(groups)[groups] > 1) | is_common, -1 - groups, texts)
    return np.unique(units, return_inverse=True)[1]


def _ridge(vectors: Any, targets: HostArray, weights: HostArray, penalty: float) -> HostArray:
    """Ridge regression that shrinks a term less, the further its texts' mean target is from 0.

    Wang and Manning (2012) scale terms by naive Bayes' ratios to the same end.
    """
    from sklearn.linear_model import Ridge

    holds = (vectors > 0).T.astype(np.float64)
    means = holds @ (targets * weights[:, None]) / (holds @ weights + 5)[:, None]
    scales = np.linalg.norm(means, axis=1) ** 0.5
    scaled = vectors.multiply(scales).tocsr()
    size = np.sqrt(np.sum(scaled.data**2) / scaled.shape[0]) or 1.0
    ridge = Ridge(penalty * size**2, fit_intercept=False, solver="sparse_cg", tol=1e-3)
    coefficients = ridge.fit(scaled, targets, weights).coef_.reshape(targets.shape[1], -1)
    return np.asarray((coefficients * scales).T)

"""Scores for censored targets, and scorers for `GridSearchCV` and `cross_val_score`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.data.examples import read_weights
from mgbdt.data.intervals import check_length, read_intervals, read_numbers
from mgbdt.errors import DataError
from mgbdt.runtime import kernel
from mgbdt.types import HostArray


def concordance_index(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Harrell's C: of the pairs whose order is known, the share predicted in that order.

    A larger prediction means a larger target, such as a longer life. A tie counts as a half.
    """
    (lower, upper), predicted, weights = _read(y, predictions, sample_weight)
    # Each row joins at its upper bound, and at its lower bound meets the rows that have joined.
    # At a tie, only a censored row is known to be above the others.
    when = np.concatenate([upper, lower])
    turn = np.concatenate([np.ones(len(lower)), np.where(lower == upper, 0, 2)])
    ranks = np.unique(predicted, return_inverse=True)[1]
    agreed, pairs = _count_pairs(np.lexsort((turn, when)), ranks, weights)
    if pairs == 0:
        raise DataError("No two rows of y have a known order, so there is no concordance index.")
    return agreed / pairs


def one_sided_mae(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """The mean distance from each prediction to its row's interval."""
    (lower, upper), predicted, weights = _read(y, predictions, sample_weight)
    return float(np.average(abs(predicted - predicted.clip(lower, upper)), weights=weights))


def integrated_brier_score(y: Any, survival: ArrayLike, times: ArrayLike) -> float:
    """The Brier score of `survival` (rows, times), averaged over time. Right-censoring only.

    Rows are weighted by the inverse of their chance of being uncensored, estimated from `y`.
    """
    (time, upper), grid = read_intervals(y).T, np.asarray(times, np.float64)
    event, curves = time == upper, np.asarray(survival, np.float64)
    if not (np.isfinite(time) & (event | (upper == np.inf))).all():
        raise DataError("The Brier score takes only exact and right-censored rows.")
    if grid.ndim != 1 or len(grid) < 2 or not (np.diff(grid) > 0).all():
        raise DataError("times must hold two or more rising values.")
    if curves.shape != (len(time), len(grid)):
        raise DataError(f"survival has shape {curves.shape}, not {(len(time), len(grid))}.")
    seen, place = np.unique(time, return_inverse=True)
    leaving, censored = np.bincount(place), np.bincount(place, ~event)
    at_risk = len(time) - leaving.cumsum() + censored
    staying = np.append(1, np.cumprod(1 - censored / np.maximum(at_risk, 1)))
    inverse = 1 / np.where(staying > 0, staying, np.inf)
    is_past = time[:, None] <= grid
    ended = curves**2 * (event * inverse[place + 1])[:, None]
    going = (1 - curves) ** 2 * inverse[seen.searchsorted(grid, "right")]
    return float(np.trapezoid(np.where(is_past, ended, going).mean(axis=0), grid) / np.ptp(grid))


def concordance_scorer(estimator: Any, X: Any, y: Any) -> float:
    return concordance_index(y, estimator.predict(X))


def neg_mae_scorer(estimator: Any, X: Any, y: Any) -> float:
    return -one_sided_mae(y, estimator.predict(X))


def neg_brier_scorer(estimator: Any, X: Any, y: Any) -> float:
    """From the 10th to the 80th percentile of y's times. It sees through a `Pipeline`."""
    while hasattr(estimator, "steps"):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        estimator = estimator[-1]
    lower = read_intervals(y)[:, 0]
    first, last = np.quantile(lower[np.isfinite(lower)], [0.1, 0.8])
    times = np.linspace(first, last, 30)
    return -integrated_brier_score(y, estimator.predict_survival(X, times), times)


def _read(y: Any, predictions: Any, sample_weight: Any) -> tuple[HostArray, HostArray, HostArray]:
    bounds, predicted = read_intervals(y), read_numbers(predictions)
    check_length(bounds, len(predicted))
    weights = read_weights(sample_weight, len(bounds))
    return bounds.T, predicted, np.ones(len(bounds)) if weights is None else weights


@kernel
def _count_pairs(order: HostArray, ranks: HostArray, weights: HostArray) -> tuple[float, float]:
    """Sweep the bounds in `order`, keeping the weight at each rank in a Fenwick tree."""
    n_rows = len(ranks)
    sums, at_rank = np.zeros(n_rows + 1), np.zeros(n_rows)
    joined = agreed = pairs = 0.0
    for bound in order:
        rank, weight = ranks[bound % n_rows], weights[bound % n_rows]
        if bound < n_rows:
            joined += weight
            at_rank[rank] += weight
            node = rank + 1
            while node <= n_rows:
                sums[node] += weight
                node += node & -node
        else:
            pairs += weight * joined
            agreed += weight * at_rank[rank] / 2
            node = rank
            while node > 0:
                agreed += weight * sums[node]
                node -= node & -node
    return agreed, pairs

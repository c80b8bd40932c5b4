"""Scores for censored targets, and scorers for `GridSearchCV` and `cross_val_score`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.censored.base import SurvivalEstimator
from mgbdt.data.examples import read_weights
from mgbdt.data.intervals import Outcomes, check_length, read_numbers
from mgbdt.data.pipelines import last_step
from mgbdt.errors import DataError
from mgbdt.runtime import kernel
from mgbdt.types import HostArray


def concordance_index(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """Harrell's C: of the pairs whose order is known, the share predicted in that order.

    A larger prediction means a larger target, such as a longer life. A tie counts as a half, and
    a row isn't compared with an event that came before its entry.
    """
    outcomes, predicted, weights = _read(y, predictions, sample_weight)
    (lower, upper), ranks = outcomes.bounds.T, np.unique(predicted, return_inverse=True)[1]

    def count(meeting: HostArray, meets_ties: HostArray) -> HostArray:
        # Each row joins at its upper bound, and at `meeting` it meets the rows that have joined.
        turn = np.concatenate([np.ones(len(upper)), 2 * meets_ties])
        order, room = np.lexsort((turn, np.append(upper, meeting))), np.zeros((2, len(ranks) + 1))
        return np.array(_count_pairs(order, ranks, weights, *room))

    # At a tie, only a censored row is known to be above the others.
    unseen = count(outcomes.entry, (outcomes.entry < lower) | (lower < upper))
    agreed, pairs = count(lower, lower < upper) - unseen
    if pairs <= 0:
        raise DataError("No two rows of y have a known order, so there is no concordance index.")
    return float(agreed / pairs)


def one_sided_mae(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    """The mean distance from each prediction to its row's interval."""
    outcomes, predicted, weights = _read(y, predictions, sample_weight)
    nearest = predicted.clip(*outcomes.bounds.T)
    outside = (predicted != nearest) & (weights > 0)
    return float(abs(predicted[outside] - nearest[outside]) @ weights[outside] / weights.sum())


def integrated_brier_score(y: Any, survival: ArrayLike, times: ArrayLike) -> float:
    """The Brier score of `survival` (rows, times), averaged over time. Right-censoring only.

    Rows are weighted by the inverse of their chance of being uncensored, estimated from `y`.
    """
    outcomes = Outcomes.read(y)
    return _brier(outcomes, outcomes.cause > 0, 1 - np.asarray(survival, np.float64), times, None)


def incidence_brier_score(
    y: Any, incidence: ArrayLike, times: ArrayLike, causes: Any = None, sample_weight: Any = None
) -> float:
    """The Brier score of `incidence` (rows, causes, times), averaged over causes and time.

    `causes` names its columns, which by default are the causes 1, 2, and so on. Rows are weighted
    as in `integrated_brier_score`.
    """
    outcomes, chances = Outcomes.read(y), np.asarray(incidence, np.float64)
    if chances.ndim != 3:
        raise DataError(f"incidence has shape {chances.shape}, not (rows, causes, times).")
    names = range(1, chances.shape[1] + 1) if causes is None else causes
    scores = [
        _brier(outcomes, outcomes.cause == name, own, times, sample_weight)
        for name, own in zip(names, chances.swapaxes(0, 1), strict=True)
    ]
    return float(np.mean(scores))


def concordance_scorer(estimator: Any, X: Any, y: Any) -> float:
    """The concordance index, as a scorer for scikit-learn's searches."""
    model, X = last_step(estimator, X)
    is_ours = isinstance(model, SurvivalEstimator)
    return concordance_index(y, -model.predict_risk(X) if is_ours else model.predict(X))


def neg_mae_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Minus `one_sided_mae`, with a median that isn't reached taken as the end of follow-up."""
    model, X = last_step(estimator, X)
    horizon = model.horizon_ if isinstance(model, SurvivalEstimator) else np.inf
    return -one_sided_mae(y, np.minimum(model.predict(X), horizon))


def neg_brier_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Minus `integrated_brier_score`, from the 10th to the 80th percentile of y's times."""
    model, X = last_step(estimator, X)
    times = scoring_times(y, model.horizon_)
    return -integrated_brier_score(y, model.predict_survival(X, times), times)


def scoring_times(y: Any, horizon: float) -> HostArray:
    """Times from the 10th to the 80th percentile of y's, as far as the model's horizon."""
    lower = Outcomes.read(y).bounds[:, 0]
    known = lower[np.isfinite(lower)].clip(max=horizon)
    first, last = np.quantile(known, [0.1, 0.8])
    return np.linspace(first if first < last else known.min(), last, 30)


def _brier(
    outcomes: Outcomes, is_hit: HostArray, chances: HostArray, times: ArrayLike, sample_weight: Any
) -> float:
    """`chances` are those of having had, by each time, the event that `is_hit` marks."""
    (time, upper), grid = outcomes.bounds.T, np.asarray(times, np.float64)
    event, weights = time == upper, _weights(sample_weight, len(time))
    if outcomes.has_entry or not (np.isfinite(time) & (event | (upper == np.inf))).all():
        raise DataError("The Brier score takes only exact and right-censored rows, with no entry.")
    if grid.ndim != 1 or len(grid) < 2 or not (np.diff(grid) > 0).all():
        raise DataError("times must hold two or more rising values.")
    if chances.shape != (len(time), len(grid)):
        raise DataError(f"The curves have shape {chances.shape}, not {(len(time), len(grid))}.")
    if np.isnan(chances).any():
        raise DataError("The curves hold NaN. End times at the model's horizon_.")
    seen, place = np.unique(time, return_inverse=True)
    leaving, censored = np.bincount(place, weights), np.bincount(place, weights * ~event)
    at_risk = weights.sum() - leaving.cumsum() + censored
    staying = np.append(1, np.cumprod(1 - censored / np.maximum(at_risk, 1e-12)))
    inverse = 1 / np.where(staying > 1e-12, staying, np.inf)
    ended = (is_hit[:, None] - chances) ** 2 * (event * inverse[place + 1])[:, None]
    going = chances**2 * inverse[seen.searchsorted(grid, "right")]
    errors = np.average(np.where(time[:, None] <= grid, ended, going), 0, weights)
    return float(np.trapezoid(errors, grid) / np.ptp(grid))


def _read(y: Any, predictions: Any, sample_weight: Any) -> tuple[Outcomes, HostArray, HostArray]:
    outcomes, given = Outcomes.read(y), np.asarray(predictions, np.float64)
    check_length(outcomes.bounds, len(read_numbers(np.where(np.isinf(given), 0, given))))
    return outcomes, given.ravel(), _weights(sample_weight, len(given))


def _weights(sample_weight: Any, n_rows: int) -> HostArray:
    weights = read_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights


@kernel
def _count_pairs(
    order: HostArray, ranks: HostArray, weights: HostArray, sums: HostArray, at_rank: HostArray
) -> tuple[float, float]:
    """Sweep the bounds in `order`, keeping the weight at each rank in a Fenwick tree."""
    n_rows = len(ranks)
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

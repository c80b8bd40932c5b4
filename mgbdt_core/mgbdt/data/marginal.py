"""The distribution of a censored target over all rows, estimated without a model."""

import numpy as np

from mgbdt.types import HostArray

N_CELLS = 400
PRIOR_RISK_SET = 3.0
"""Rows added to each risk set while others are yet to enter. Otherwise one early event, with few
rows at risk, would pull the whole curve down."""
SHORT_TAIL, PLATEAU_ROWS = 0.1, 20


def distribution(
    bounds: HostArray, weights: HostArray, entry: HostArray | None = None
) -> tuple[HostArray, HostArray]:
    """Some rising values, and the probability of being at most each.

    This is Kaplan and Meier's estimate for exact and right-censored rows, and else Turnbull's.
    """
    lower, upper = bounds.T
    if not (np.isfinite(lower) & ((lower == upper) | (upper == np.inf))).all():
        return _turnbull(bounds, weights)
    times, place = np.unique(lower, return_inverse=True)
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    if entry is not None:
        last_missed = np.bincount(times.searchsorted(entry, "right"), weights, len(times) + 1)
        waiting = last_missed[::-1].cumsum()[::-1][1:]
        at_risk += np.minimum(waiting, PRIOR_RISK_SET * weights.min()) - waiting
    hazards = np.bincount(place, weights * (lower == upper)) / at_risk
    return times, 1 - np.cumprod(1 - hazards.clip(0, 1))


def is_complete(bounds: HostArray, below: HostArray) -> bool:
    """Whether follow-up saw nearly all of a `distribution`, and too few rows show a plateau."""
    lower, upper = bounds.T
    last_event = upper[upper < np.inf].max(initial=-np.inf)
    n_outlasting = np.sum((upper == np.inf) & (lower >= last_event))
    return bool(1 - below[-1] < SHORT_TAIL and n_outlasting < PLATEAU_ROWS)


def _turnbull(bounds: HostArray, weights: HostArray) -> tuple[HostArray, HostArray]:
    levels = np.linspace(0, 1, N_CELLS)
    edges = np.unique(np.quantile(bounds[np.isfinite(bounds)], levels, method="nearest"))
    # Cell k is (edges[k - 1], edges[k]], and a row may lie in cells `first` to `last`.
    last = edges.searchsorted(bounds[:, 1])
    first = np.minimum(edges.searchsorted(bounds[:, 0], "right"), last)
    n_cells = len(edges) + 1
    spans, span_of_row = np.unique(first * n_cells + last, return_inverse=True)
    first, last = divmod(spans, n_cells)
    shares, mass = np.bincount(span_of_row, weights / weights.sum()), np.full(n_cells, 1 / n_cells)
    for _ in range(1000):
        total = np.append(0, mass.cumsum())
        pull = shares / np.maximum(total[last + 1] - total[first], 1e-12)
        steps = np.bincount(first, pull, n_cells + 1) - np.bincount(last + 1, pull, n_cells + 1)
        before, mass = mass, mass * np.maximum(steps.cumsum()[:-1], 0)
        if abs(mass - before).sum() < 1e-5:
            break
    return edges, mass.cumsum()[:-1] / mass.sum()

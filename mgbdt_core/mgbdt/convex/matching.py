"""Find how a model's labels became its leaves, by trying it on the rows.

A model's settings can't be trusted for this: XGBoost's files don't keep them, and `set_params`
changes them after the fit.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from mgbdt.leaves.kernel import KernelView
from mgbdt.leaves.table import LeafTable
from mgbdt.leaves.view import Boosted
from mgbdt.types import HostArray


def matched_view(
    table: LeafTable, labels: HostArray, weights: HostArray, approximate: bool = False
) -> KernelView:
    """The view whose K turns `labels` into the model's own leaves, if there is one.

    Rows without a label have weight 0. Failing a match, a forest's K is counted over these rows,
    and a booster has none, unless an `approximate` one will do.
    """
    view = KernelView(table, weights, table.model.rule)
    if view.rule is None or not weights.any():
        return view
    labels = np.where(weights > 0, labels, 0.0)
    if not isinstance(view.rule, Boosted):
        return next((option for option in _bootstraps(view) if option.reproduces(labels)), view)
    if view.reproduces(labels):
        return view
    nearest = replace(view, rule=_nearest_rule(view, labels, view.rule))
    return nearest if approximate or nearest.reproduces(labels) else replace(view, rule=None)


def _bootstraps(view: KernelView) -> Iterator[KernelView]:
    """The training rows were all of these, or the ones with a label."""
    if view.table.model.bootstrap_counts is None:
        return
    drawn = np.column_stack([c.astype(np.int32) for c in view.table.model.bootstrap_counts()])
    counts, has_label = np.zeros(view.table.leaves.shape, np.int32), view.weights > 0
    if len(drawn) in (len(counts), has_label.sum()):
        counts[has_label | (len(drawn) == len(counts))] = drawn
        # Some releases of scikit-learn multiply counts by weights; others draw by them.
        yield replace(view, counts=counts)
        yield replace(view, counts=counts, weights=1.0 * has_label)


def _nearest_rule(view: KernelView, labels: HostArray, stated: Boosted) -> Boosted:
    """The learning rate and leaf penalty that best explain each leaf from its residuals."""
    residuals, sums = labels - view.base, np.zeros(len(view.values))
    for leaves, start in zip(view.table.leaves.T, view.table.offsets, strict=False):
        own = np.bincount(leaves - start, view.weights * residuals)
        sums[start : start + len(own)] = own
        residuals -= view.values[leaves]
    is_filled, row = view.masses > 0, view.weights[view.weights > 0].mean()
    values, sums, masses = view.values[is_filled], sums[is_filled], view.masses[is_filled]
    size = abs(values).max() or 1.0

    def errors(point: HostArray) -> HostArray:
        return np.asarray((point[0] * sums / (masses + point[1] * row) - values) / size)

    rate, rows = least_squares(
        errors, [stated.learning_rate, 1.0], bounds=(0, np.inf), gtol=1e-14
    ).x
    return Boosted(learning_rate=float(rate), l2=float(rows * row))

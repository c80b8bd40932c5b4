"""Unlabelled rows: ‖ν‖² + C·fᵀ𝓛f, with f the predictions and 𝓛 a graph's Laplacian."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from mgbdt.convex.graphs import differences, reached_by
from mgbdt.interfaces.convex import Expression, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec


class SemiSupervisedSpec(RegularizerSpec):
    """Smooth the predictions along a graph that includes unlabelled rows."""

    kind: Literal["semi_supervised"] = "semi_supervised"
    smoothing: NonNegativeFloat = 0.01
    """C, the cost of a difference between neighbours."""
    anchor: NonNegativeFloat = 0.0
    """μ: the cost of moving an unlabelled row from the model's prediction. The slides have none."""
    neighbours: PositiveInt = 7
    """How many rows each is joined to, if no graph is given."""


class SemiSupervised(Regularizer[SemiSupervisedSpec]):
    """Leaves are counted over all rows, and the unlabelled rows' labels are the unknowns.

    A model without Δy has its leaves corrected instead, at the cost `anchor`.
    """

    spec_type = SemiSupervisedSpec
    traits = frozenset({"unlabelled", "graph"})

    def state(self, data: Observations) -> Statement:
        view, weights, spec = data.view.over(data.weights), data.weights, self.spec
        known = ~np.isnan(data.y)
        delta_y = delta_z = None
        if view.has_labels:
            # The slides start from zero. This start has the same optimum, and is what is left
            # wherever the problem has no preference.
            unknown, moves = view.label_change(~known)
            delta_y = moves + np.where(known, 0, view.predictions)
            labels = delta_y + np.where(known, data.y, 0) - view.base
            change = labels.map(view.smoother) - np.where(view.masses > 0, view.values, 0)
        else:
            unknown = delta_z = Expression.unknown(len(view.values))
            change = delta_z * view.leaf_scale
        graph = data.graph(spec.neighbours)
        if spec.anchor:
            graph = reached_by(graph, known & (weights > 0))
        fit = view.predicted(change)
        terms = (
            Term.of("squared", fit[known], data.y[known], row_weights=weights[known]),
            Term.of("squared", fit.map(differences(graph)), weight=spec.smoothing),
            Term.of("squared", unknown, weight=spec.anchor),
        )
        return Statement(Problem(terms, data.spread), change, delta_y, delta_z)

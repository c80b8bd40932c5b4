"""Unlabelled rows: ‖ν‖² + C·fᵀ𝓛f, with f the predictions and 𝓛 a graph's Laplacian."""

from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from mgbdt.interfaces.convex import Matrix, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.problems.operators import indicators
from mgbdt.specs import RegularizerSpec
from mgbdt_plugins.regularizers.label_spreading import LabelSpreading, reached_by


class SemiSupervisedSpec(RegularizerSpec):
    """Smooth the predictions along a graph that includes unlabelled rows."""

    kind: Literal["semi_supervised"] = "semi_supervised"
    smoothing: NonNegativeFloat = 0.01
    """C, the cost of a difference between neighbours."""
    anchor: NonNegativeFloat = 0.0
    """μ: the cost of moving an unlabelled row from the model's prediction. It is 0 as published."""
    neighbours: PositiveInt = 7
    """How many rows each is joined to, if no graph is given."""


class SemiSupervised(Regularizer[SemiSupervisedSpec]):
    """Leaves are counted over all rows, and the unlabelled rows' labels are the unknowns.

    A model without Δy has its leaves corrected instead, at the cost `anchor`.
    """

    spec_type = SemiSupervisedSpec
    traits = frozenset({"unlabelled", "graph"})
    learner = LabelSpreading
    """What the semi-supervised estimators fit with."""

    def state(self, data: Observations) -> Statement:
        view, weights, spec = data.view.over(data.weights), data.weights, self.spec
        known = ~np.isnan(data.y)
        delta_y = delta_z = None
        if view.has_labels:
            # Cornélusse et al. start from zero. Starting from the predictions has the same optimum,
            # and leaves them in place wherever the problem has no preference.
            unknown, moves = view.label_change(~known)
            delta_y = moves + np.where(known, 0, view.predictions)
            labels = delta_y + np.where(known, data.y, 0) - view.base
            change = labels.map(view.smoother) - np.where(view.masses > 0, view.values, 0)
        else:
            delta_z, change = view.leaf_change()
            unknown = delta_z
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


def differences(graph: Any) -> Matrix:
    """The matrix B with a row for each edge, such that BᵀB is the graph's Laplacian."""
    edges = sparse.triu(graph, k=1, format="coo")
    entries = np.sqrt(edges.data)[:, None] * [1, -1]
    return Matrix(indicators(np.column_stack(edges.coords), graph.shape[0], entries))

"""The general problem of Cornélusse, Geurts and Wehenkel (2009): C₁‖Δy‖ + C₂‖Δz‖ + C₃‖ν‖."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Expression, Norm, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec


class CorrectionSpec(RegularizerSpec):
    """The costs and norms of the changes to labels (Δy) and leaves (Δz), and of residuals (ν)."""

    correct: Literal["auto", "labels", "leaves", "both"] = "auto"
    """What may change: the `"labels"` (Δy), the `"leaves"` (Δz) or `"both"`. `"auto"` takes both,
    or the leaves alone for a model without Δy."""
    label_cost: NonNegativeFloat = 1.0
    """C₁, the cost of changing labels."""
    leaf_cost: NonNegativeFloat = 1.0
    """C₂, the cost of changing leaves."""
    residual_cost: PositiveFloat = 1.0
    """C₃, the cost of the residuals."""
    norm: Norm = "squared"
    """The norm that measures the changes of labels and leaves, and the residuals."""
    label_norm: Norm | None = None
    """In place of `norm` for Δy."""
    leaf_norm: Norm | None = None
    """In place of `norm` for Δz."""
    residual_norm: Norm | None = None
    """In place of `norm` for ν."""


class GeneralSpec(CorrectionSpec):
    """Fit y more closely, at a cost for changing the labels and the leaves."""

    kind: Literal["general"] = "general"


class General(Regularizer[GeneralSpec]):
    """Under a link, ν² is the model's own loss, and only the leaves are corrected."""

    spec_type = GeneralSpec
    traits = frozenset({"links"})

    def state(self, data: Observations) -> Statement:
        spec = self.spec
        norm, cost = spec.residual_norm or spec.norm, spec.residual_cost
        if not data.link.is_plain:
            if norm != "squared" or spec.correct in ("labels", "both"):
                raise SpecError(
                    "A classifier, or a model with a link, has no Δy, and its loss is ν²."
                )
            delta_z, change, _ = data.leaf_change()
            penalty = Term.of(spec.leaf_norm or spec.norm, delta_z, weight=spec.leaf_cost)
            problem = Problem((penalty, data.misfit(change, cost)), data.spread)
            return Statement(problem, change, delta_z=data.table.directions @ delta_z)

        def errors(fit: Expression) -> list[Term]:
            return [Term.of(norm, fit, *data.best_scores(), weight=cost, row_weights=data.weights)]

        return corrected(self.spec, data, errors)


def corrected(
    spec: CorrectionSpec, data: Observations, errors: Callable[[Expression], list[Term]]
) -> Statement:
    """Penalised corrections, plus the terms that `errors` puts on the corrected predictions."""
    view, terms = data.view, []
    change = Expression.fixed(np.zeros(len(view.values)))
    delta_y = delta_z = None
    if spec.correct in ("labels", "both") or (spec.correct == "auto" and view.has_labels):
        rows = view.weights > 0
        unknown, delta_y = view.label_change(rows)
        change += delta_y.map(view.smoother)
        norm, weights = spec.label_norm or spec.norm, data.weights[rows]
        terms.append(Term.of(norm, unknown, weight=spec.label_cost, row_weights=weights))
    if spec.correct != "labels":
        delta_z, direct = view.leaf_change()
        change += direct
        terms.append(Term.of(spec.leaf_norm or spec.norm, delta_z, weight=spec.leaf_cost))
    problem = Problem((*terms, *errors(view.predicted(change))), data.spread)
    return Statement(problem, change, delta_y, delta_z)

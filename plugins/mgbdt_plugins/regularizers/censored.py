"""Targets that are known only to lie in an interval."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from mgbdt.errors import DataError
from mgbdt.interfaces.convex import Expression, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.problems.tobit import noise_scale
from mgbdt.specs import RegularizerSpec
from mgbdt_plugins.regularizers.censored_trees.learner import CensoredTrees
from mgbdt_plugins.regularizers.general import CorrectionSpec, corrected


class CensoredSpec(CorrectionSpec):
    """The general problem, for targets that are known only to lie in an interval."""

    kind: Literal["censored"] = "censored"
    label_cost: NonNegativeFloat = 0.2
    """C₁, the cost of changing labels."""
    leaf_cost: NonNegativeFloat = 0.2
    """C₂, the cost of changing leaves."""
    censored_cost: NonNegativeFloat = 3.0
    """C₄, on how far a prediction lies outside a censored row's interval."""


class TobitSpec(RegularizerSpec):
    """The normal likelihood of targets that are known only to lie in an interval."""

    kind: Literal["tobit"] = "tobit"
    leaf_cost: PositiveFloat = 0.3
    """The cost of changing leaves."""
    sigma: PositiveFloat | None = None
    """The noise's standard deviation. The default is the likeliest for the model's residuals."""


class Censored(Regularizer[CensoredSpec]):
    """Minimises C₁‖Δy‖ + C₂‖Δz‖ + C₃‖ν‖ + C₄‖νᶜ‖, with K from the uncensored rows."""

    spec_type = CensoredSpec
    traits = frozenset({"intervals"})

    def state(self, data: Observations) -> Statement:
        if not data.view.weights.any():
            raise DataError(
                "Every row is censored, but 'censored' counts its kernel over uncensored rows. "
                "Use the regularizer 'tobit'."
            )
        spec, (lower, upper) = self.spec, data.y.T
        norm, exact = spec.residual_norm or spec.norm, lower == upper

        def errors(fit: Expression) -> list[Term]:
            return [
                Term.of(
                    norm, fit[at], lower[at], upper[at], weight=cost, row_weights=data.weights[at]
                )
                for at, cost in ((exact, spec.residual_cost), (~exact, spec.censored_cost))
            ]

        return corrected(spec, data, errors)


class Tobit(Regularizer[TobitSpec]):
    """C‖Δz‖² + 2σ²·(the normal negative log-likelihood), with leaves counted over all rows."""

    spec_type = TobitSpec
    traits = frozenset({"intervals"})
    learner = CensoredTrees
    """What `CensoredRegressor` fits its trees with."""

    def state(self, data: Observations) -> Statement:
        view, weights, (lower, upper) = data.view.over(data.weights), data.weights, data.y.T
        sigma = self.spec.sigma or noise_scale(
            lower - view.predictions, upper - view.predictions, weights, data.spread / 100
        )
        delta_z, change = view.leaf_change()
        terms = (
            Term.of("squared", delta_z, weight=self.spec.leaf_cost),
            Term.of(
                "tobit", view.predicted(change), lower, upper, row_weights=weights, sigma=sigma
            ),
        )
        return Statement(Problem(terms, data.spread), change, delta_z=delta_z)

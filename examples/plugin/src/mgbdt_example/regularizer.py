"""A regularizer that refits a model above some value of a column, and nowhere else."""

from typing import Literal

from pydantic import PositiveFloat

from mgbdt.interfaces import Regularizer
from mgbdt.interfaces.convex import Constraint, Expression, Observations, Problem, Statement, Term
from mgbdt.specs import RegularizerSpec


class TailSpec(RegularizerSpec):
    """Refit the rows above a value, and leave every other prediction as it is."""

    kind: Literal["tail"] = "tail"
    column: int | str = 0
    """The column, by name or position."""
    above: float = 0.0
    """Only predictions for larger values of it may change."""
    cost: PositiveFloat = 1.0
    """The cost of changing leaves."""


class Tail(Regularizer[TailSpec]):
    """Changes only the leaves that lie wholly in the tail, and matches the tail's total."""

    spec_type = TailSpec
    traits = frozenset({"leaves"})

    def state(self, data: Observations) -> Statement:
        boxes = data.table.boxes(self.spec.column)
        is_inside = (boxes.lower[:, 0] >= self.spec.above) & ~boxes.gaps[:, 0]
        unknown, change, _ = data.leaf_change()
        change = change * is_inside
        terms = (data.misfit(change), Term.of("squared", unknown, weight=self.spec.cost))
        return Statement(Problem(terms, data.spread), change)

    def constrain(self, data: Observations, change: Expression) -> list[Constraint]:
        weights = data.weights * (data.table.column(self.spec.column) > self.spec.above)
        error = weights @ (data.prediction(change) - data.y)
        return [Constraint.of("'tail'", error, 0, 0, labels="total error in the tail")]

"""Make a fitted model monotone in some columns, for every input."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from mgbdt.convex.promises import ordered
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Constraint, Expression, Observations
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec


class MonotoneSpec(RegularizerSpec):
    """The prediction never falls, or never rises, as a column grows."""

    kind: Literal["monotone"] = "monotone"
    columns: Annotated[
        dict[Annotated[str, BeforeValidator(str)], Literal[-1, 0, 1]], Field(min_length=1)
    ]
    """For each column, by name or position: 1 to rise with it, or -1 to fall."""
    label: bool | int | float | str | None = None
    """The class whose probability is meant. Of two, the default is the second."""
    leaf_cost: PositiveFloat = 0.3
    """The cost of changing leaves. A lower one lets other leaves make up for those that move."""


class Monotone(Regularizer[MonotoneSpec]):
    """Orders the leaves that touch along each column within each tree, so any sum is ordered."""

    spec_type = MonotoneSpec
    traits = frozenset({"links", "no_target", "every_input"})

    @property
    def leaf_cost(self) -> float:
        return self.spec.leaf_cost

    def constrain(self, data: Observations, change: Expression) -> list[Constraint]:
        table, found = data.table, []
        for column, sign in self.spec.columns.items():
            number, signs = table.find(column), [sign * each for each in self._signs(data)]
            if sign and table.promised_signs(number) == [-each for each in signs]:
                raise SpecError(
                    f"'monotone' conflicts with the model's own constraint on {column!r}."
                )
            if sign:
                found.append(ordered(table, change, number, signs, "'monotone'"))
        return found

    def _signs(self, data: Observations) -> list[int]:
        """A class's probability rises if its score rises and the others' fall."""
        labels = [] if data.link.classes is None else data.link.classes.tolist()
        if self.spec.label is None and len(labels) <= 2:
            return [1]
        if self.spec.label not in labels:
            raise SpecError(
                f"'monotone' needs a label that is among the model's classes: {labels}."
            )
        signs = [1 if label == self.spec.label else -1 for label in labels]
        return signs[1:] if len(labels) == 2 else signs

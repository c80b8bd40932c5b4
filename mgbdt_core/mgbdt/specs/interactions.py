"""`Interactions`: which of the table's columns may act together."""

from collections.abc import Iterable, Sequence

from pydantic import Field, NonNegativeInt

from mgbdt.specs.base import Spec


class Interactions(Spec):
    """The score is a sum of terms, and each term depends only on columns that this `allows`."""

    groups: tuple[frozenset[NonNegativeInt], ...] = Field(min_length=1)
    """Positions in the user's table. Groups may overlap, and every column is in at least one."""
    pairwise: bool = False
    """Any two columns may interact too."""

    def allows(self, columns: Iterable[int]) -> bool:
        """Whether one term may depend on all of these columns."""
        wanted = set(columns)
        return (self.pairwise and len(wanted) <= 2) or any(wanted <= each for each in self.groups)

    def describe(self, names: Sequence[str]) -> list[str]:
        """Sentences that state the constraints, given the names of the table's columns."""
        if self.pairwise:
            return ["The score is a sum of terms, each of at most two columns."]
        shared = [sorted(group) for group in self.groups if len(group) > 1]
        if not shared:
            return ["The score is a sum of terms, each of one column."]
        lines = [f"May interact: {', '.join(repr(names[at]) for at in each)}" for each in shared]
        return [*lines, "No other columns interact in the score."]

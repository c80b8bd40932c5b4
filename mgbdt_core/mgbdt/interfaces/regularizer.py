"""`Regularizer`: states a convex problem over Δy and Δz."""

from abc import abstractmethod
from typing import ClassVar, Literal, TypeVar, get_args

from mgbdt.interfaces.component import Component
from mgbdt.interfaces.convex import Observations, Statement
from mgbdt.specs import RegularizerSpec

SpecType = TypeVar("SpecType", bound=RegularizerSpec)
RegularizerTrait = Literal["intervals", "unlabelled", "graph", "labels", "every_input"]


class Regularizer(Component[SpecType]):
    """Traits:

    - `"intervals"`: y holds a lower and an upper bound for each row.
    - `"unlabelled"`: y may be NaN.
    - `"graph"`: it uses `Observations.graph`.
    - `"labels"`: it needs Δy, on the very labels that made the model's leaves.
    - `"every_input"`: it promises something about unseen rows, so the model must be all trees.
    """

    known_traits = get_args(RegularizerTrait)
    traits: ClassVar[frozenset[RegularizerTrait]] = frozenset()

    @abstractmethod
    def state(self, data: Observations) -> Statement:
        """The problem for these rows, and how its unknowns change the leaves. Change no input."""

"""`Regularizer`: says what a correction of a model's leaves should minimise, or must meet."""

from collections.abc import Sequence
from typing import ClassVar, Literal, TypeVar, get_args

import numpy as np

from mgbdt.interfaces.component import Component
from mgbdt.interfaces.convex import Constraint, Expression, Observations, Statement
from mgbdt.specs import RegularizerSpec

SpecType = TypeVar("SpecType", bound=RegularizerSpec)
RegularizerTrait = Literal[
    "links",
    "groups",
    "graph",
    "intervals",
    "unlabelled",
    "no_target",
    "labels",
    "leaves",
    "every_input",
]


class Regularizer(Component[SpecType]):
    """Corrects a fitted model's leaves. Override `state`, `constrain`, `limits`, or several.

    Any number of regularizers can share one problem, if at most one has an objective. No method
    may change its arguments, and each may be called several times.

    Traits:

    - `"links"`: it takes classifiers and models with a link, as it does if it is written with the
      methods of `Observations`.
    - `"groups"`, `"graph"`: it uses that part of the `Observations`.
    - `"intervals"`: y holds a lower and an upper bound for each row.
    - `"unlabelled"`: y may be NaN.
    - `"no_target"`: it doesn't read y.
    - `"labels"`: it needs Δy, on the very labels that made the model's leaves.
    - `"leaves"`: it never uses Δy, which spares the search for how the leaves were made.
    - `"every_input"`: it promises something about unseen rows, so the model must be all trees.
    """

    known_traits = get_args(RegularizerTrait)
    traits: ClassVar[frozenset[RegularizerTrait]] = frozenset()

    @property
    def has_objective(self) -> bool:
        """Whether `state` is used. By default, whether it is overridden."""
        return type(self).state is not Regularizer.state

    @property
    def leaf_cost(self) -> float:
        """For `Observations.nearest`. Among several regularizers, the largest is used."""
        return 1.0

    def state(self, data: Observations) -> Statement:
        """What to minimise, and how its unknowns change the leaves: by default, the change."""
        return data.nearest(self.leaf_cost)

    def constrain(self, data: Observations, change: Expression) -> Sequence[Constraint]:
        """What must hold once `change` is added to the leaves."""
        return ()

    def is_met_by_a_shift(self, data: Observations) -> bool:
        """Whether adding a constant to each score can meet its constraints.

        If every regularizer says so, only those constants are solved for, which is much quicker.
        """
        return False

    def limits(self) -> tuple[float, float]:
        """What the corrected model's predictions are clipped to."""
        return -np.inf, np.inf

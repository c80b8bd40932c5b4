"""A fitted regressor, seen as linear in some of its leaf values."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mgbdt.ensemble.leaves import linear_parts
from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.types import HostArray

if TYPE_CHECKING:
    from mgbdt.estimators.regressor import MGBDTRegressor


@dataclass(frozen=True)
class LeafBlock:
    forest: Forest
    inputs: HostArray
    gain: HostArray
    """Shape (outputs, targets): the change in the prediction per unit of the forest's outputs."""


class LeafView:
    def __init__(self, estimator: "MGBDTRegressor", spread: HostArray) -> None:
        self._estimator, self._spread = estimator, spread
        self._parts, self.is_complete = linear_parts(estimator.model_)
        if not self._parts or estimator.spec_.build_loss().supports("non_negative"):
            raise SpecError(
                "No tree layer reaches this model's predictions linearly. That takes trees at the "
                "top or under linear layers, and a loss without a link function."
            )

    def blocks(self, X: Any) -> list[LeafBlock]:
        encoded = self._estimator.encode(X)
        return [
            LeafBlock(part.booster.forest, part.inputs(encoded), part.gain * self._spread)
            for part in self._parts
        ]

    def with_values(self, values: Sequence[HostArray]) -> "MGBDTRegressor":
        """A copy of the regressor with other leaves in each block's forest."""
        copy = deepcopy(self._estimator)
        for part, leaves in zip(linear_parts(copy.model_)[0], values, strict=True):
            part.booster.restore({"forests": [part.booster.forest.with_values(leaves)]})
        return copy

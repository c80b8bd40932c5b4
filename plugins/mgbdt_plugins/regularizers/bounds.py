"""Bounds on the prediction that hold for every input, seen or not."""

from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from mgbdt.convex.promises import require_all_trees
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Box, KernelView, Observations, Problem, Statement, Term
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec
from mgbdt.types import HostArray


class BoundsSpec(RegularizerSpec):
    """The prediction stays within a range, for every input."""

    kind: Literal["bounds"] = "bounds"
    lower: float | None = None
    """The least prediction."""
    upper: float | None = None
    """The greatest prediction."""
    clip: bool = True
    """Clip the prediction, which loses nothing. If not, the leaves alone keep to the range, which
    costs some accuracy and lets `to_library` write the model back."""
    leaf_cost: PositiveFloat = 0.01
    """Without `clip`, the cost of changing the leaves."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("Give a lower bound, an upper bound or both.")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError("lower must be below upper.")
        return self


class Bounds(Regularizer[BoundsSpec]):
    """Clips the prediction, or gives each tree a share of the range and keeps its leaves inside.

    Within those shares, the predictions stay as near as they can to the model's own, clipped.
    """

    spec_type = BoundsSpec
    traits = frozenset({"links", "leaves", "no_target"})

    @property
    def has_objective(self) -> bool:
        return not self.spec.clip

    def is_met_by_a_shift(self, data: Observations) -> bool:
        return self.spec.clip

    def limits(self) -> tuple[float, float]:
        lower, upper = self.spec.lower, self.spec.upper
        return -np.inf if lower is None else lower, np.inf if upper is None else upper

    def state(self, data: Observations) -> Statement:
        require_all_trees(data.table, "The regularizer 'bounds'")
        view = data.view
        lower, upper = self._safe_range(view, *map(data.link.score_of, self.limits()))
        starts, sizes = view.table.offsets[:-1], np.diff(view.table.offsets)
        typical = view.values[view.table.leaves].mean(axis=0)
        mean = view.base + typical.sum()
        centre = float(np.clip(mean, lower, upper))
        middles = typical + (centre - mean) / view.n_trees
        below = _shares(typical - np.minimum.reduceat(view.values, starts), centre - lower)
        above = _shares(np.maximum.reduceat(view.values, starts) - typical, upper - centre)
        least, most = (
            (np.repeat(limit, sizes) - view.values) / view.leaf_scale
            for limit in (middles - below, middles + above)
        )

        delta_z, change = view.leaf_change()
        wanted = np.clip(view.predictions, lower, upper)
        terms = (
            Term.of("squared", delta_z, weight=self.spec.leaf_cost),
            Term.of("squared", view.predicted(change), wanted, row_weights=data.weights),
        )
        assert delta_z.variable is not None
        problem = Problem(terms, data.spread, (Box(delta_z.variable, least, most, "'bounds'"),))
        return Statement(problem, change, delta_z=delta_z)

    def _safe_range(self, view: KernelView, lower: float, upper: float) -> tuple[float, float]:
        """The bounds, less the most that summing the leaves in float32 can add."""
        extremes = np.maximum.reduceat(abs(view.values), view.table.offsets[:-1])
        reach = abs(view.base) + extremes.sum()
        size = reach + abs(np.clip(0, lower, upper))
        margin = (view.n_trees + 8) * size * 2.0**-23
        if not 2 * margin < upper - lower:
            raise SpecError(
                f"These bounds are closer than float32 leaves can keep: {2 * margin:g}."
            )
        return lower + margin, upper - margin


def _shares(reach: HostArray, room: float) -> HostArray:
    """Divide `room` among the trees in proportion to how far each reaches now."""
    if np.isinf(room) or reach.sum() <= 0:
        return np.full(len(reach), room / len(reach))
    return np.asarray(room * np.maximum(reach, 0) / np.maximum(reach, 0).sum())

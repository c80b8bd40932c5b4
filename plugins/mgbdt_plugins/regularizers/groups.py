"""Constraints on groups' means: totals that balance, and parity between groups."""

from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy import sparse
from scipy.special import expit

from mgbdt.errors import DataError, SpecError, TooLargeError
from mgbdt.interfaces.convex import Constraint, Expression, Observations
from mgbdt.interfaces.regularizer import Regularizer
from mgbdt.specs import RegularizerSpec
from mgbdt.types import HostArray

MAX_MEANS = 1_000
"""The most totals, or differences between two groups, in one problem."""
TOLERANCE = 1e-5
SOFTNESS = 0.05
"""A decision's slope is that of a step which is spread over about this much probability."""


class BalanceSpec(RegularizerSpec):
    """Predicted totals match the observed ones, overall and in each group."""

    kind: Literal["balance"] = "balance"
    leaf_cost: PositiveFloat = 1.0
    """The cost of changing leaves. A higher one spreads the change more evenly over the trees."""


class ParitySpec(RegularizerSpec):
    """A mean differs between any two groups by at most `gap`."""

    kind: Literal["parity"] = "parity"
    gap: NonNegativeFloat = 0.02
    """The largest difference allowed between two groups, in the measure's units."""
    measure: Literal[
        "mean", "selection_rate", "error_rate", "false_positive_rate", "false_negative_rate"
    ] = "mean"
    """The mean prediction or probability; or, for two classes, a rate of the predicted labels."""
    leaf_cost: PositiveFloat = 10.0
    """The cost of changing leaves. A higher one overfits the given rows' groups less."""


class Balance(Regularizer[BalanceSpec]):
    """The smallest change after which each group's mean prediction is its mean target."""

    spec_type = BalanceSpec
    traits = frozenset({"links", "groups"})

    @property
    def leaf_cost(self) -> float:
        return self.spec.leaf_cost

    def is_met_by_a_shift(self, data: Observations) -> bool:
        return data.groups is None or len(data.groups.names) == 1

    def constrain(self, data: Observations, change: Expression) -> list[Constraint]:
        means, names = _averaging(data, data.weights)
        _check_count("'balance'", len(names))
        observed, sizes = means @ data.y.ravel(), means @ abs(data.y.ravel())
        is_never = (observed <= 0) | ((observed >= 1 - 1e-12) & (data.link.name != "log"))
        if data.link.name != "identity" and is_never.any() and change.nodes:
            at = int(is_never.argmax())
            raise DataError(
                f"'balance' can't match {names[at]}, whose mean target is {observed[at]:g}: no "
                "finite score predicts that. Merge it with another group."
            )
        width = data.scores.shape[1]
        if data.link.name == "identity" and data.link.classes is not None and width > 1:
            # A forest's probabilities miss a sum of 1 by rounding, and no change moves that sum.
            misses = (means @ data.scores.ravel() - observed).reshape(-1, width)
            observed = observed + misses.mean(axis=1).repeat(width)
        labels, predicted = [f"mean of {name}" for name in names], means @ data.prediction(change)
        slack = TOLERANCE * sizes
        return [
            Constraint.of(
                "'balance'", predicted, observed, observed, tolerance=slack, labels=labels
            )
        ]


class Parity(Regularizer[ParitySpec]):
    """The smallest change that brings every pair of groups within the gap."""

    spec_type = ParitySpec
    traits = frozenset({"links", "groups"})

    @property
    def leaf_cost(self) -> float:
        return self.spec.leaf_cost

    def constrain(self, data: Observations, change: Expression) -> list[Constraint]:
        if data.groups is None:
            raise SpecError("'parity' needs groups=, with each row's group.")
        values, weights, gap = data.prediction(change), data.weights, self.spec.gap
        slack = TOLERANCE * data.spread
        if self.spec.measure != "mean":
            values, weights = self._rates(data, values)
            slack = gap / 10
        means, names = _averaging(data, weights)
        width = data.scores.shape[1]
        _check_count("'parity'", len(names) * (len(names) // width - 1) // 2)
        pairs = [(a, b) for a, b in combinations(range(len(names)), 2) if (a - b) % width == 0]
        first, second = np.array(pairs, np.intp).reshape(-1, 2).T
        each, aim = means @ values, max(gap - 2 * slack, 0)
        labels = [f"{self.spec.measure} of {names[a]} less {names[b]}" for a, b in pairs]
        # Rates move by whole rows, so they can use all the room. Means leave some for rounding.
        room = gap - aim if self.spec.measure != "mean" else slack
        gaps = each[first] - each[second]
        return [Constraint.of("'parity'", gaps, -aim, aim, tolerance=room, labels=labels)]

    def _rates(self, data: Observations, chances: Expression) -> tuple[Expression, HostArray]:
        """Each row's true 0 or 1, with a smooth slope, and the weight of the rows that count."""
        if data.link.classes is None or len(data.link.classes) != 2:
            raise SpecError(f"'parity' has a {self.spec.measure} only for two classes.")
        now = data.link.apply(data.scores)[:, 0]
        soft = expit((now - data.link.threshold) / SOFTNESS)
        chosen = (chances - now) * (soft * (1 - soft) / SOFTNESS) + (now > data.link.threshold)
        data.is_approximated = True
        if self.spec.measure == "selection_rate":
            return chosen, data.weights
        counted = {"false_positive_rate": 1 - data.y, "false_negative_rate": data.y}
        return chosen * (1 - 2 * data.y) + data.y, data.weights * counted.get(self.spec.measure, 1)


def _averaging(data: Observations, weights: HostArray) -> tuple[Any, list[str]]:
    """The matrix that takes rows' predictions to the mean of each group that has weight, and the
    means' names. With three or more classes, a group has a mean for each."""
    codes, names = data.groups or (np.zeros(len(weights), np.intp), ["all rows"])
    totals = np.bincount(codes, weights, len(names))
    rows, kept = np.flatnonzero(weights), np.flatnonzero(totals).tolist()
    shares = weights[rows] / totals[codes[rows]]
    means = sparse.csr_array((shares, (codes[rows], rows)), (len(names), len(weights)))[kept]
    if (width := data.scores.shape[1]) == 1 or data.link.classes is None:
        return means, [names[at] for at in kept]
    each = [f"{names[at]} (class {label})" for at in kept for label in data.link.classes]
    return sparse.kron(means, sparse.eye_array(width), "csr"), each


def _check_count(name: str, count: int) -> None:
    if count > MAX_MEANS:
        raise TooLargeError(
            f"{name} would need {count:,} constraints, and takes {MAX_MEANS:,}. Use fewer groups."
        )

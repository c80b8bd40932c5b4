"""`Problem`: what a regularizer states and a solver reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mgbdt.errors import SpecError
from mgbdt.problems.expressions import Expression, ExpressionGraph, Values, Variable
from mgbdt.problems.tobit import truncated
from mgbdt.types import HostArray

Norm: TypeAlias = Literal["squared", "l1", "l2"]
Constraints: TypeAlias = Callable[[Callable[[Expression], Any]], Sequence[Any]]
"""Given a way to turn expressions into cvxpy's, returns cvxpy constraints."""


@dataclass(frozen=True, eq=False)
class Term:
    """A penalty on how far each entry of `linear` lies outside `[lower, upper]`.

    With those distances d and row weights w, it is `weight` times Σwd² (`"squared"`), Σw|d|
    (`"l1"`) or √Σwd² (`"l2"`). `"tobit"` is Σw·2σ² times the normal negative log-likelihood of the
    interval, which is d² for a point.
    """

    kind: Norm | Literal["tobit"]
    linear: Expression
    lower: HostArray
    upper: HostArray
    weight: float
    row_weights: HostArray
    sigma: float

    @classmethod
    def of(
        cls,
        kind: Norm | Literal["tobit"],
        expression: Expression,
        lower: ArrayLike = 0.0,
        upper: ArrayLike | None = None,
        *,
        weight: float = 1.0,
        row_weights: ArrayLike = 1.0,
        sigma: float = 1.0,
    ) -> "Term":
        """Without `upper`, `lower` is the one value that `expression` should take."""
        offset = expression.constant
        lowest = np.asarray(lower) - offset
        highest = lowest if upper is None else np.asarray(upper) - offset
        weights = np.broadcast_to(np.asarray(row_weights, float), len(offset))
        return cls(kind, expression - offset, lowest, highest, weight, weights, sigma)

    @property
    def is_smooth(self) -> bool:
        return self.kind in ("squared", "tobit")

    @cached_property
    def is_point(self) -> bool:
        return bool((self.lower == self.upper).all())

    def excess(self, entries: HostArray) -> HostArray:
        """The signed distance from the interval."""
        return np.asarray(entries - np.clip(entries, self.lower, self.upper))

    def value(self, entries: HostArray) -> float:
        if self.is_smooth:
            return self.derivatives(entries)[0]
        distance = abs(self.excess(entries))
        if self.kind == "l1":
            return self.weight * float(self.row_weights @ distance)
        return self.weight * float(np.sqrt(self.row_weights @ distance**2))

    def derivatives(self, entries: HostArray) -> tuple[float, HostArray, HostArray]:
        """A smooth term's value, gradient and (diagonal) curvature."""
        twice = 2 * self.weight * self.row_weights
        if self.kind == "tobit":
            sigma = self.sigma
            noise = truncated((self.lower - entries) / sigma, (self.upper - entries) / sigma)
            value = sigma**2 * float(twice @ noise.neg_log_likelihood)
            return value, -twice * sigma * noise.mean, twice * (1 - noise.variance)
        excess = self.excess(entries)
        active = (entries <= self.lower) | (entries >= self.upper)
        return float(twice @ excess**2) / 2, twice * excess, twice * active

    def in_units(self, unit: float) -> "Term":
        """The same penalty, for entries that are divided by `unit`."""
        weight = self.weight * unit ** (2 if self.is_smooth else 1)
        lower, upper, sigma = self.lower / unit, self.upper / unit, self.sigma / unit
        return replace(self, lower=lower, upper=upper, sigma=sigma, weight=weight)


@dataclass(frozen=True, eq=False)
class Box:
    """Hard limits on a variable's entries. They may be infinite."""

    variable: Variable
    lower: HostArray
    upper: HostArray
    name: str = "the regularizer's own limits"
    """What an error about a conflict calls it."""

    @property
    def expression(self) -> Expression:
        return self.variable.expression


@dataclass(frozen=True, eq=False)
class Constraint:
    """Hard limits on the entries of an expression. Make one with `of`."""

    name: str
    expression: Expression
    lower: HostArray
    upper: HostArray
    tolerance: HostArray
    labels: Sequence[str] | str | None
    enforce: Callable[[HostArray], HostArray] | None = None
    """Turns a change of the leaves that nearly meets the constraint into one that meets it."""
    monotone: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """The signs that it promises for some columns, which later corrections then keep."""

    @classmethod
    def of(
        cls,
        name: str,
        expression: Expression,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        tolerance: ArrayLike = 0.0,
        labels: Sequence[str] | str | None = "",
        **promises: Any,
    ) -> "Constraint":
        """`lower <= expression <= upper`.

        Parameters
        ----------
        name : str
            What the report, and an error about a conflict, call it.
        expression : Expression
        lower, upper : float or array-like
            They may be infinite, or equal.
        tolerance : float or array-like
            How far past the limits the true values may end, if the expression is an approximation.
        labels : list of str, str or None
            The report's name for each entry; or one, for the entry that is nearest to failing; or
            None, to leave the constraint out of the report.
        """
        low, high, slack = (
            np.broadcast_to(np.asarray(each, float), expression.size)
            for each in (lower, upper, tolerance)
        )
        if not (low <= high).all():
            raise SpecError(f"The constraint {name} has a lower limit that isn't below its upper.")
        return cls(name, expression, low, high, slack, labels, **promises)

    def shortfall(self) -> HostArray:
        """How far the constant is outside the limits and their tolerance. Negative if inside."""
        entries = self.expression.constant
        return np.asarray(np.maximum(self.lower - entries, entries - self.upper) - self.tolerance)

    def in_units(self, unit: float) -> "Constraint":
        """The same constraint without a constant, for unknowns that are divided by `unit`."""
        offset = self.expression.constant
        lower, upper = (self.lower - offset) / unit, (self.upper - offset) / unit
        return replace(self, expression=self.expression - offset, lower=lower, upper=upper)


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the sum of `terms`, within `boxes`, `constraints` and `linear`."""

    terms: tuple[Term, ...]
    scale: float
    """The usual size of an unknown, such as the spread of the target."""
    boxes: tuple[Box, ...] = ()
    constraints: Constraints | None = None
    linear: tuple[Constraint, ...] = ()
    """A solver gets these with no constant in their expressions."""

    def __post_init__(self) -> None:
        kept = tuple(term for term in self.terms if term.weight > 0 and term.linear.size)
        object.__setattr__(self, "terms", kept)
        object.__setattr__(self, "linear", tuple(one for one in self.linear if one.expression.size))

    @property
    def limits(self) -> tuple[Box | Constraint, ...]:
        """The boxes, and then the linear constraints."""
        return (*self.boxes, *self.linear)

    @cached_property
    def graph(self) -> ExpressionGraph:
        """One output for each term, and then for each of `limits`."""
        limited = (each.expression for each in self.limits)
        return ExpressionGraph([*(term.linear for term in self.terms), *limited])

    @property
    def needs(self) -> frozenset[str]:
        """The traits that a solver must have."""
        traits = {
            "lasso" if term.kind == "l1" and term.linear.variable and term.is_point else term.kind
            for term in self.terms
        }
        extras = {"box": self.boxes, "constraints": self.constraints, "linear": self.linear}
        return frozenset(traits | {trait for trait, present in extras.items() if present})

    @property
    def coupling(self) -> int:
        """About the side of the dense block that a factorising solver would meet."""
        return max((step.operator.coupling for step in self.graph.steps), default=0)

    @property
    def n_entries(self) -> int:
        return sum(step.operator.n_entries for step in self.graph.steps)

    def objective(self, values: Values) -> float:
        outputs = self.graph.forward(values)
        return sum(term.value(entries) for term, entries in zip(self.terms, outputs, strict=False))

    def normalised(self) -> "Problem":
        """The same problem in unknowns divided by `scale`, with a largest weight of 1."""
        unit, given = self.scale, self.constraints
        terms = [term.in_units(unit) for term in self.terms]
        largest = max((term.weight for term in terms), default=1.0)

        def constraints(lift: Callable[[Expression], Any]) -> Sequence[Any]:
            from mgbdt.problems.units import divided  # It imports cvxpy, which is slow.

            assert given is not None
            stated = given(lambda part: lift(part - part.constant) * unit + part.constant)
            return [divided(constraint, unit) for constraint in stated]

        return Problem(
            tuple(replace(term, weight=term.weight / largest) for term in terms),
            1.0,
            tuple(Box(box.variable, box.lower / unit, box.upper / unit) for box in self.boxes),
            given and constraints,
            tuple(constraint.in_units(unit) for constraint in self.linear),
        )

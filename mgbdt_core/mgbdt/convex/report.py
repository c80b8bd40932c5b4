"""`Report`: what a correction changed, on some rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mgbdt.convex.correcting import Correction
from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.interfaces.convex import Constraint, Observations
from mgbdt.types import State

_UNNAMED = "\0"


class Measure(NamedTuple):
    """One quantity that a constraint limits, before and after the correction."""

    constraint: str
    quantity: str
    lower: float
    upper: float
    before: float
    after: float


@dataclass(frozen=True, repr=False)
class Report:
    """What a correction changed. Print it, or draw it with `mgbdt.plot.report`.

    Attributes
    ----------
    constraints : list of Measure
        Named tuples of `constraint`, `quantity`, `lower`, `upper`, `before` and `after`.
    loss : str
        `"squared error"`, `"log loss"` or `"deviance"`.
    loss_before, loss_after : float
        Its weighted mean. NaN where y isn't one known value for each row.
    """

    constraints: list[Measure]
    loss: str
    loss_before: float
    loss_after: float

    @classmethod
    def of(cls, correction: Correction, before: Observations, after: Observations) -> Self:
        pairs = zip(correction.measured(before), correction.measured(after), strict=True)
        measures = [measure for pair in pairs for measure in _measures(*pair)]
        predictions = [data.link.apply(data.scores) for data in (before, after)]
        if (link := after.link).clips:
            kinds = (repr(p.spec.kind) for p in correction.plugins if np.isfinite(p.limits()).any())
            source = next(kinds, "the model's own limits")
            for name, extreme in (("least prediction", np.min), ("greatest prediction", np.max)):
                ends = (float(extreme(each)) for each in predictions)
                measures.append(Measure(source, name, link.lower, link.upper, *ends))
        return cls(measures, link.loss_name, _loss(before), _loss(after))

    @classmethod
    def with_anonymous(
        cls, correction: Correction, before: Observations, after: Observations
    ) -> tuple[Self, Self]:
        """The report, and a copy to save without the small groups, whose means reveal labels."""
        report, groups = cls.of(correction, before, after), after.groups
        if groups is None:
            return report, report
        is_small = np.bincount(groups.codes, after.weights > 0) < FEWEST_ROWS
        if not is_small.any():
            return report, report
        names = [_UNNAMED if is_small[at] else name for at, name in enumerate(groups.names)]
        hidden = (replace(data, groups=groups._replace(names=names)) for data in (before, after))
        kept = [m for m in cls.of(correction, *hidden).constraints if _UNNAMED not in m.quantity]
        return report, replace(report, constraints=kept)

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [
            ("constraint", "quantity", "lower", "upper", "before", "after")
        ]
        rows += [(*row[:2], *(f"{x:.5g}" for x in row[2:])) for row in self.constraints]
        if not np.isnan(self.loss_after):
            rows.append(
                ("", self.loss, "", "", f"{self.loss_before:.5g}", f"{self.loss_after:.5g}")
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        rows = [Measure(str(a), str(b), *map(float, rest)) for a, b, *rest in state["constraints"]]
        return cls(
            rows, str(state["loss"]), float(state["loss_before"]), float(state["loss_after"])
        )


def _measures(before: Constraint, after: Constraint) -> Iterator[Measure]:
    if after.labels is None or not after.expression.size:
        return
    if isinstance(after.labels, str):
        places = [(after.labels, before.shortfall().argmax(), after.shortfall().argmax())]
    else:
        places = [(label, np.intp(at), np.intp(at)) for at, label in enumerate(after.labels)]
    for label, old, new in places:
        limits = after.lower[new] - after.tolerance[new], after.upper[new] + after.tolerance[new]
        values = before.expression.constant[old], after.expression.constant[new]
        yield Measure(after.name, label, *map(float, (*limits, *values)))


def _loss(data: Observations) -> float:
    if data.y.size != data.scores.size:
        return float("nan")
    losses = data.link.loss(data.scores, data.y.reshape(data.scores.shape))
    return float(np.average(losses, weights=data.weights))

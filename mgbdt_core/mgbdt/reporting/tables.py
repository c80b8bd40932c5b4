"""An evaluation's figures as rows of text. The first row of each table is its header."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgbdt.plot.canvas import printable
from mgbdt.reporting.evaluation import Evaluation
from mgbdt.reporting.grouping import Groups
from mgbdt.types import HostArray

Rows = list[list[str]]
MOST_IMPORTANCES = 20


def scores(found: Evaluation) -> Rows:
    rows = [[name, *(figure(x) for x in pair)] for name, pair in found.scores.items()]
    return [["Score", "Model", "Constant"], *rows]


def coverages(found: Evaluation) -> Rows:
    rows = [
        [name, f"{nominal:.0%}", *(f"{share:.1%}" for share in shares), figure(width)]
        for name, nominal, *shares, width in found.coverages
    ]
    return [["Of", "Interval", "Inside", "Below", "Above", "Mean width"], *rows]


def importances(found: Evaluation) -> Rows:
    rows = [[repr(name), f"{share:.1%}"] for name, share in found.importances.items()]
    return [["Column", "Share"], *rows[:MOST_IMPORTANCES]]


def compared(groups: Groups, are_chances: bool) -> Rows:
    """Groups along a column have an effect. Those by rank have a lift, if none is negative."""
    show, marks = _format(groups, are_chances), np.where(_are_off(groups), "* ", "")
    columns = {
        "Group": list(map(printable, groups.labels)),
        "Rows": [f"{count:,}" for count in groups.rows],
        "Actual": [mark + show(x) for mark, x in zip(marks, groups.actual, strict=True)],
        "Expected": list(map(show, groups.expected)),
        "±": list(map(show, groups.margins)),
    }
    if groups.effects is not None:
        columns["Effect"] = list(map(show, groups.effects))
    elif has_lift(groups):
        lifts = groups.actual / (groups.actual @ groups.shares)
        columns["Lift"] = [f"{lift:.2f}" for lift in lifts]
        columns["Captured"] = [f"{share:.0%}" for share in np.cumsum(lifts * groups.shares)]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def has_lift(groups: Groups) -> bool:
    return bool(groups.actual.min() >= 0 and groups.actual.any())


def overall(name: str, groups: Groups, are_chances: bool) -> str:
    """A sentence on all the rows, from their groups by rank."""
    show = _format(groups, are_chances)
    actual, expected = groups.actual @ groups.shares, groups.expected @ groups.shares
    return (
        f"The {'share' if are_chances else 'mean'} of {name} is {show(actual)}, and the model "
        f"expected {show(expected)} ± {show(groups.overall_margin)}. Actual is within its 95% "
        f"range in {np.sum(~_are_off(groups))} of {len(groups.rows)} groups by prediction."
    )


def figure(value: float) -> str:
    """Four digits, or all those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}" if value else "0"


def _are_off(groups: Groups) -> HostArray:
    return ~np.isclose(groups.actual, groups.expected, 1e-6, groups.margins)


def _format(groups: Groups, are_chances: bool) -> Callable[[Any], str]:
    """The same decimals throughout a table: enough for three digits of the range of its means."""
    spread = np.ptp([*groups.actual, *groups.expected]) or 1
    decimals = int(max(0, 2 - np.floor(np.log10(spread))))
    return f"{{:.{max(1, decimals - 2)}%}}".format if are_chances else f"{{:,.{decimals}f}}".format


def as_lines(rows: Rows) -> list[str]:
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in rows]

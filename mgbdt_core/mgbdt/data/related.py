"""`Related`: a table of events, parts or facts, and how it belongs to the rows of X."""

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np

from mgbdt.errors import SpecError

MICROSECOND = np.timedelta64(1, "us")
_DURATION = re.compile(r"(\d+\.?\d*) *([a-z]+)")
_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 0.001}
_SECONDS |= {
    word + plural: _SECONDS[short]
    for word, short in {
        "week": "w",
        "day": "d",
        "hour": "h",
        "minute": "min",
        "second": "s",
    }.items()
    for plural in ("", "s")
}


@dataclass(frozen=True, eq=False)
class Related:
    """A table that tells more about the rows of X, for an estimator's `related` parameter.

    A row sees the events that have its key and that were known strictly before its own time: those
    with `time + delay` earlier than the row's time. So the whole log can be passed in training,
    cross-validation and backtests.

    Parameters
    ----------
    table : pandas, Polars or Arrow table
        One row for each event, such as an order. It is never copied, changed or saved.
    on : str, list of str or dict, optional
        The key: a column that both tables have, or several. If their names differ, give a dict from
        X's name to this table's. Without a key, all rows share one history.
    time : str or dict, optional
        This table's column of dates or numbers that says when each event happened. A row's own time
        is in the estimator's `time` column, or else in X's column of the same name. A dict from X's
        name to this table's names both. A table without a time is a set of parts, or a lookup.
    delay : str, timedelta or number, optional
        How long it takes until an event is known, such as "1D", "6h" or "15min". If the times are
        numbers, so is the delay.
    categorical : list of str, optional
        Columns to read as categories, besides those of text or of a category type.

    Examples
    --------
    >>> import pandas as pd
    >>> from mgbdt import Related
    >>> orders = pd.DataFrame({"customer": [7], "placed": ["2024-03-01"], "spend": [25.0]})
    >>> Related(orders, on="customer", time="placed", delay="1D")
    Related(on='customer', time='placed', delay='1D', categorical=())
    """

    table: Any = field(repr=False)
    on: str | Sequence[str] | Mapping[str, str] | None = None
    _: KW_ONLY
    time: str | Mapping[str, str] | None = None
    delay: str | dt.timedelta | np.timedelta64 | float | None = None
    categorical: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.keys or self.time):
            raise SpecError("Related needs a key, a time, or both. Give on= or time=.")
        if len(_pairs(self.time, "time")) > 1:
            raise SpecError(f"Related takes one column as its time, not {self.time!r}.")
        if self.delay is not None and not self.time:
            raise SpecError("A delay needs a time. Give Related the events' time column.")
        if not 0 <= self.wait < math.inf:
            raise SpecError(f"delay must be finite and not negative, but it is {self.delay!r}.")

    @property
    def keys(self) -> dict[str, str]:
        """This table's key columns, by their names in X."""
        return _pairs(self.on, "on")

    @property
    def times(self) -> dict[str, str]:
        """This table's time column, by its name in X. Empty if it has none."""
        return _pairs(self.time, "time")

    @property
    def has_duration(self) -> bool:
        """Whether the delay is a span of time, and not a plain number."""
        return isinstance(self.delay, str | dt.timedelta | np.timedelta64)

    @property
    def wait(self) -> float:
        """The delay in microseconds, rounded up, or the plain number."""
        delay: Any = self.delay
        if isinstance(delay, str):
            match = _DURATION.fullmatch(delay.strip().lower())
            if match and match[2] in _SECONDS:
                return float(np.ceil(float(match[1]) * 1e6 * _SECONDS[match[2]]))
        elif isinstance(delay, dt.timedelta):
            return float(np.ceil(delay / dt.timedelta(microseconds=1)))
        elif isinstance(delay, np.timedelta64):
            if np.datetime_data(delay.dtype)[0] not in ("Y", "M", "generic"):
                return float(np.ceil(delay / MICROSECOND))
        elif delay is None or isinstance(delay, Real):
            return float(delay or 0)
        raise SpecError(
            f"Can't read the delay {delay!r}. Give a number and one of the units W, D, h, min, s "
            "and ms, as in '1D'; or a timedelta."
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # scikit-learn's `clone` would copy the whole log for each fold.


def check_related(given: Any) -> dict[str, Related]:
    """The `related` parameter, which must name each table."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and isinstance(each, Related) for name, each in given.items()
    ):
        raise SpecError(
            "related takes a dict of names and mgbdt.Related tables, such as "
            "{'orders': mgbdt.Related(orders, on='customer', time='placed')}."
        )
    return dict(given)


def _pairs(given: Any, parameter: str) -> dict[str, str]:
    names = given if isinstance(given, Mapping | list | tuple) else [given] * (given is not None)
    values = list(names.values() if isinstance(names, Mapping) else names)
    if not all(isinstance(name, str) for name in (*names, *values)):
        raise SpecError(f"Related's {parameter} takes the names of columns, not {given!r}.")
    return dict(zip(names, values, strict=True))

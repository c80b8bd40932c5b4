"""Make the lower and upper bounds that `CensoredRegressor` takes as y."""

from typing import Any

import numpy as np

from mgbdt.data.intervals import read_numbers
from mgbdt.errors import DataError
from mgbdt.types import HostArray


def from_survival(time: Any, event: Any) -> HostArray:
    """`event` is true or 1 where the event happened at `time`, and false or 0 if it came later."""
    times, events = read_numbers(time), np.asarray(event)
    if events.shape != times.shape:
        raise DataError(f"time has shape {times.shape}, but event has shape {events.shape}.")
    if others := [value for value in set(events.tolist()) if value not in {0, 1}]:
        raise DataError(
            f"event must be 1 (observed) or 0 (censored), not {others[0]!r}. Is it coded as 1 and "
            "2, or swapped with time? Competing risks aren't supported."
        )
    return np.column_stack([times, np.where(events.astype(bool), times, np.inf)])


def from_cap(y: Any, lower: Any = None, upper: Any = None) -> HostArray:
    """A value at or past a cap is known only to be past it. A cap may differ by row."""
    values = read_numbers(y)
    if lower is None and upper is None:
        raise DataError("Give a lower cap, an upper cap or both.")
    low = np.asarray(-np.inf if lower is None else lower, np.float64)
    high = np.asarray(np.inf if upper is None else upper, np.float64)
    if not {low.shape, high.shape} <= {(), values.shape} or not (low < high).all():
        raise DataError("A cap is one number or one for each row, and lower is below upper.")
    clipped = np.clip(values, low, high)
    return np.column_stack(
        [np.where(values <= low, -np.inf, clipped), np.where(values >= high, np.inf, clipped)]
    )

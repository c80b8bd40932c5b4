"""Read the three kinds of target: numbers, numbers with gaps, and intervals."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import refuse_gaps, refuse_masked, refuse_times
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_HELPER = "For times and events, pass mgbdt.censored.from_survival(time, event)."


def read_numbers(y: Any, gaps: bool = False) -> HostArray:
    """One number for each row. With `gaps`, NaN marks a row without a label."""
    numbers = _floats(np.ma.filled(y.astype(float), np.nan) if gaps and np.ma.isMA(y) else y)
    if numbers.ndim == 2 and numbers.shape[1] > 1:
        raise DataError(f"y should be a 1d array of one target, but it has shape {numbers.shape}.")
    numbers = np.asarray(column_or_1d(numbers, warn=True))
    if gaps and np.isnan(numbers).all():
        raise DataError("Every value of y is NaN, so there is no label to learn from.")
    refuse_gaps(np.where(np.isnan(numbers), 0, numbers) if gaps else numbers)
    return numbers


def read_intervals(y: Any) -> HostArray:
    """Lower and upper bounds, of shape (rows, 2), from those, exact values or survival records."""
    if names := getattr(getattr(y, "dtype", None), "names", None):
        events = [name for name in names if y.dtype[name].kind == "b"]
        if len(names) != 2 or len(events) != 1:
            raise DataError(f"A structured y needs one boolean field and one time. {_HELPER}")
        time = read_numbers(y[names[1 - names.index(events[0])]])
        return np.column_stack([time, np.where(y[events[0]], time, np.inf)])
    bounds = _floats(y)
    if bounds.ndim == 1 or bounds.shape[1] == 1:
        return np.repeat(read_numbers(bounds)[:, None], 2, axis=1)
    if bounds.shape[1] != 2:
        raise DataError(f"y must hold a lower and an upper bound, not shape {bounds.shape}.")
    lower, upper = bounds.T
    if len(bad := np.flatnonzero(np.isnan(bounds).any(axis=1))):
        raise DataError(f"y contains NaN, first in row {bad[0]}. Write an open end as ±inf.")
    if _are_events(lower, upper) or _are_events(upper, lower):
        raise DataError(f"y looks like events and times, not lower and upper bounds. {_HELPER}")
    if len(bad := np.flatnonzero((lower > upper) | (lower == np.inf) | (upper == -np.inf))):
        raise DataError(
            f"y's row {bad[0]} is the empty interval {bounds[bad[0]].tolist()}: its columns must "
            f"be the lower and the upper bound. {_HELPER}"
        )
    if not np.isfinite(bounds).any():
        raise DataError("Every interval in y is (-inf, inf), so there is nothing to learn from.")
    return bounds


def check_length(y: HostArray, n_rows: int) -> None:
    if len(y) != n_rows:
        raise DataError(
            f"Found inconsistent numbers of samples: X has {n_rows} and y has {len(y)}."
        )


def _floats(y: Any) -> HostArray:
    y = read_table(y)
    refuse_times(y)
    refuse_masked(y)
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    numbers: HostArray = check_array(
        y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name="y"
    )
    return numbers


def _are_events(flags: HostArray, times: HostArray) -> bool:
    """Flags are 0 and 1, or 1 and 2 as R codes them."""
    is_coded = np.isin(flags, (0, 1)).all() or np.isin(flags, (1, 2)).all()
    return bool(is_coded and np.isfinite(times).all() and len(np.unique(times)) > 2)

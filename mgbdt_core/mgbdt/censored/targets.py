"""Make the `y` that `CensoredRegressor` and `CompetingRisks` take."""

from typing import Any

import numpy as np

from mgbdt.data.intervals import Lifetimes, Outcomes, read_numbers
from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import refuse_masked
from mgbdt.errors import DataError
from mgbdt.types import HostArray


def from_survival(time: Any, event: Any, entry: Any = None) -> HostArray:
    """The target for times to one kind of event.

    Parameters
    ----------
    time : array of shape (rows,)
        When each row had its event, or was last seen. None may be negative.
    event : array of shape (rows,)
        True or 1 where the event happened at `time`, and False or 0 if it came later.
    entry : array of shape (rows,), optional
        When each row came under observation, on the same clock. With `time` it makes start-stop
        rows, for columns that change over time.

    Returns
    -------
    ndarray
        Lower and upper bounds. With `entry`, records with the fields event, time and entry.

    Examples
    --------
    >>> from_survival([3, 5], [True, False]).tolist()
    [[3.0, 3.0], [5.0, inf]]
    """
    refuse_masked(event, "event")
    events = np.asarray(read_table(event))
    if events.shape != (shape := read_numbers(time).shape):
        raise DataError(f"time has shape {shape}, but event has shape {events.shape}.")
    if others := [value for value in set(events.tolist()) if value not in {0, 1}]:
        raise DataError(
            f"event must be 1 (observed) or 0 (censored), not {others[0]!r}. Is it coded as 1 and "
            "2, or swapped with time? For several kinds of event, use CompetingRisks."
        )
    outcomes = Outcomes.of_times(time, events, entry)
    if entry is None:
        return outcomes.bounds.view(Lifetimes)
    times, entries = outcomes.bounds[:, 0], outcomes.entry.clip(0)
    return _records(event=events.astype(bool), time=times, entry=entries)


def from_causes(time: Any, cause: Any, entry: Any = None) -> HostArray:
    """The target for times to the first of several kinds of event.

    Parameters
    ----------
    time : array of shape (rows,)
        When each row had its event, or was last seen. None may be negative.
    cause : array of shape (rows,)
        A whole number for each kind of event, and 0 where the row is censored.
    entry : array of shape (rows,), optional
        When each row came under observation, on the same clock.

    Returns
    -------
    ndarray
        Records with the fields cause and time, and entry if it is given.

    Examples
    --------
    >>> from_causes([3, 5], [2, 0]).tolist()
    [(2, 3.0), (0, 5.0)]
    """
    try:
        causes = read_numbers(cause)
    except ValueError as error:
        raise DataError(f"A cause is a whole number, or 0 if censored. {error}") from None
    outcomes = Outcomes.of_times(time, causes, entry)
    late = {} if entry is None else {"entry": outcomes.entry.clip(0)}
    return _records(cause=outcomes.cause, time=outcomes.bounds[:, 0], **late)


def _records(**fields: HostArray) -> HostArray:
    kind = np.dtype([(name, values.dtype) for name, values in fields.items()])
    return np.asarray(np.rec.fromarrays(list(fields.values()), dtype=kind))


def from_cap(y: Any, lower: Any = None, upper: Any = None) -> HostArray:
    """The target for readings that stop at the ends of an instrument's range.

    Parameters
    ----------
    y : array of shape (rows,)
        The readings. One at or past a cap is known only to be past it.
    lower, upper : float or array of shape (rows,), optional
        The caps.

    Returns
    -------
    ndarray of shape (rows, 2)
        Lower and upper bounds.

    Examples
    --------
    >>> from_cap([3, 9], upper=7).tolist()
    [[3.0, 3.0], [7.0, inf]]
    """
    values = read_numbers(y)
    if lower is None and upper is None:
        raise DataError("Give a lower cap, an upper cap or both.")
    low = np.asarray(-np.inf if lower is None else read_table(lower), np.float64)
    high = np.asarray(np.inf if upper is None else read_table(upper), np.float64)
    if not {low.shape, high.shape} <= {(), values.shape} or not (low < high).all():
        raise DataError("A cap is one number or one for each row, and lower is below upper.")
    clipped = np.clip(values, low, high)
    return np.column_stack(
        [np.where(values <= low, -np.inf, clipped), np.where(values >= high, np.inf, clipped)]
    )

"""Read targets that may be only partly known: censored, in an interval, or unlabelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import refuse_gaps, refuse_masked, refuse_times
from mgbdt.errors import DataError
from mgbdt.types import HostArray

_HELPER = "For times and events, pass mgbdt.censored.from_survival(time, event)."


class Lifetimes(np.ndarray[Any, Any]):
    """Lower and upper bounds that are times. Their largest is the end of a study, not a cap."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(Lifetimes) if array.ndim == 2 else np.asarray(array)[()]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A censored target in one form, whichever the user gave."""

    bounds: HostArray
    """Shape (rows, 2)."""
    entry: HostArray
    """Each row is watched only after this time. It is -inf for one watched from the start."""
    cause: HostArray
    """0 where a row is right-censored. Without competing risks, 1 elsewhere."""
    are_times: bool

    @classmethod
    def read(cls, y: Any) -> "Outcomes":
        """From bounds, exact values, or records with an event or a cause, a time and an entry."""
        names = list(getattr(getattr(y, "dtype", None), "names", None) or ())
        if not names:
            bounds = _read_bounds(y)
            entry, cause = np.full(len(bounds), -np.inf), 1 * (bounds[:, 1] < np.inf)
            return cls(bounds, entry, cause, isinstance(y, Lifetimes))
        flags = [name for name in names if y.dtype[name].kind == "b" or name == "cause"]
        times = [name for name in names if name not in (*flags, "entry")]
        if len(flags) != 1 or len(times) != 1:
            raise DataError(
                "A structured y needs one boolean field and one time. Pass "
                "mgbdt.censored.from_survival(time, event), or from_causes(time, cause)."
            )
        return cls.of_times(y[times[0]], y[flags[0]], y["entry"] if "entry" in names else None)

    @classmethod
    def of_times(cls, time: Any, cause: Any, entry: Any) -> "Outcomes":
        """Check times, their causes (0 if censored), and the times of entry if there are any."""
        times, causes = read_numbers(time), read_numbers(cause)
        entries = np.zeros(len(times)) if entry is None else read_numbers(entry)
        for name, values in {"time": times, "cause": causes, "entry": entries}.items():
            if values.shape != times.shape:
                raise DataError(f"time has shape {times.shape}, but {name} has {values.shape}.")
            if len(bad := np.flatnonzero(values < 0)):
                raise DataError(f"{name} is negative, first in row {bad[0]}: {values[bad[0]]:g}.")
        if len(bad := np.flatnonzero(causes % 1)):
            raise DataError(f"A cause is a whole number, or 0 if censored, not {causes[bad[0]]:g}.")
        if len(bad := np.flatnonzero(entries > times)):
            raise DataError(
                f"Row {bad[0]} has its entry, {entries[bad[0]]:g}, after its exit at "
                f"{times[bad[0]]:g}. Measure both from the same origin."
            )
        bounds = np.column_stack([times, np.where(causes > 0, times, np.inf)])
        return cls(bounds, np.where(entries > 0, entries, -np.inf), causes.astype(np.int64), True)

    @property
    def has_entry(self) -> bool:
        return bool(np.isfinite(self.entry).any())

    @property
    def causes(self) -> HostArray:
        """The distinct causes of the events."""
        return np.unique(self.cause[self.cause > 0]).astype(np.int64)

    @property
    def is_capped(self) -> bool:
        """Whether these are readings that are censored only at the ends of a fixed range."""
        caps, ends = self.bounds[self.cause == 0, 0], self.bounds[np.isfinite(self.bounds)]
        return not self.are_times and len(ends) < self.bounds.size and all(caps == ends.max())

    @property
    def is_informative(self) -> HostArray:
        """A row says nothing if it has no bound, or leaves at the time that it enters."""
        is_watched = np.isinf(self.entry) | (self.entry < self.bounds[:, 0])
        return np.asarray(np.isfinite(self.bounds).any(axis=1) & is_watched)

    def take(self, rows: HostArray) -> "Outcomes":
        return Outcomes(self.bounds[rows], self.entry[rows], self.cause[rows], self.are_times)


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
    outcomes = Outcomes.read(y)
    if outcomes.has_entry or outcomes.cause.max() > 1:
        raise DataError("Only CensoredRegressor and CompetingRisks take entry times or causes.")
    return outcomes.bounds


def _read_bounds(y: Any) -> HostArray:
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

"""`Outcomes`: what is known of each row's time to an event, or of any censored target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.data.intervals import read_intervals, read_numbers
from mgbdt.errors import DataError
from mgbdt.types import HostArray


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
            bounds = read_intervals(y)
            return cls(
                bounds,
                np.full(len(bounds), -np.inf),
                1 * (bounds[:, 1] < np.inf),
                isinstance(y, Lifetimes),
            )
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
    def is_informative(self) -> HostArray:
        """A row says nothing if it has no bound, or leaves at the time that it enters."""
        is_watched = np.isinf(self.entry) | (self.entry < self.bounds[:, 0])
        return np.asarray(np.isfinite(self.bounds).any(axis=1) & is_watched)

    def take(self, rows: HostArray) -> "Outcomes":
        return Outcomes(self.bounds[rows], self.entry[rows], self.cause[rows], self.are_times)

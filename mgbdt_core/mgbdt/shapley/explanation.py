"""`Explanation`: what `explain` gives, and the checks of its arguments."""

from dataclasses import dataclass
from importlib import import_module
from numbers import Real
from typing import Any

from mgbdt.errors import DataError, SpecError
from mgbdt.types import HostArray

MOST_BACKGROUND_ROWS = 1000


@dataclass(frozen=True)
class Explanation:
    """What `explain` gives where shap is not installed: the fields of `shap.Explanation`.

    Attributes
    ----------
    values : ndarray of shape (rows, columns), or (rows, columns, outputs)
        How far each column moves the row's output from the base value.
    base_values : ndarray of shape (rows,), or (rows, outputs)
        The mean output over the background.
    data : ndarray of shape (rows, columns)
        The rows' own cells.
    feature_names : list of str
        The columns' names.
    output_names : list of str, or None
        The classes or targets, if there are several outputs.
    """

    values: HostArray
    base_values: HostArray
    data: HostArray
    feature_names: list[str]
    output_names: list[str] | None = None

    def for_shap(self) -> Any:
        """The same as a `shap.Explanation`, which is all that its plots take, if it is there."""
        try:
            return import_module("shap").Explanation(**vars(self))
        except ImportError:
            return self


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, Real) and tolerance >= 0.001):
        raise SpecError(f"tolerance must be a number of at least 0.001, not {tolerance!r}.")


def check_background_size(rows: HostArray) -> None:
    if not 1 <= len(rows) <= MOST_BACKGROUND_ROWS:
        raise DataError(
            f"background has {len(rows):,} rows. Pass 1 to {MOST_BACKGROUND_ROWS:,} of them."
        )

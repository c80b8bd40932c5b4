"""An exposure: a column of X, such as the years insured, that multiplies a learned rate.

The model is fitted to the rates, y / exposure, with weights that make that the same as fitting y.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgbdt.data.tables import Schema
from mgbdt.data.tables.inference import find_positions
from mgbdt.data.tables.sources import read_table
from mgbdt.errors import DataError
from mgbdt.types import HostArray


@dataclass(frozen=True)
class Exposure:
    """The column that a user named, and the variance power of the loss if it has one."""

    column: str | int
    variance_power: float | None

    def position(self, schema: Schema) -> int:
        if np.ndim(self.column):
            raise DataError("exposure takes one column's name or position. Put its values in X.")
        (position,) = find_positions([self.column], [c.name for c in schema.columns], "exposure")
        return position

    def declare(self, schema: Schema) -> Schema:
        """The schema in which this column is the exposure, and so no feature."""
        column = schema.columns[position := self.position(schema)]
        if column.is_categorical or column.kind not in ("number", "boolean", "empty"):
            held = "categories" if column.is_categorical else f"{column.kind}s"
            raise DataError(
                f"exposure names column {column.name!r}, which holds {held}. Give it as plain "
                "numbers, such as years."
            )
        if len(schema.columns) == 1:
            raise DataError(f"X has no column to learn from beside the exposure, {column.name!r}.")
        return replace(schema, exposure=position, ignored=(*schema.ignored, position))


def read_exposure(schema: Schema, X: Any) -> HostArray:
    """Each row's exposure: a finite number that is not negative."""
    assert schema.exposure is not None
    column = schema.columns[schema.exposure]
    values = column.numbers(schema.aligned(read_table(X)).cells(schema.exposure))
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        found = "missing" if np.isnan(values[bad[0]]) else f"{values[bad[0]]:g}"
        raise DataError(
            f"The exposure, column {column.name!r}, is {found} at position {bad[0]}. It must be a "
            f"finite number, and not negative. Mend or drop such rows ({len(bad):,} in all)."
        )
    return values


def rate_weights(exposure: HostArray, variance_power: float | None) -> HostArray:
    """How much each row's rate counts, which is the inverse of its variance.

    A Tweedie deviance of (e·y, e·μ) is e^(2 − p) times that of (y, μ). Under the other losses a
    rate is a mean over the exposure, and so weighs e.
    """
    power = 1 if variance_power is None else 2 - variance_power
    return np.power(exposure, power, out=np.zeros_like(exposure), where=exposure > 0)


def as_rates(
    target: HostArray, weights: HostArray | None, exposure: HostArray, variance_power: float | None
) -> tuple[HostArray, HostArray]:
    """The rates and their weights. A row without exposure says nothing of a rate, and weighs 0."""
    weights = np.ones(len(target)) if weights is None else weights
    is_nonzero = (np.nan_to_num(target).reshape(len(target), -1) != 0).any(axis=1)
    if len(bad := np.flatnonzero((exposure == 0) & is_nonzero & (weights > 0))):
        raise DataError(
            f"The exposure is 0 at position {bad[0]}, but y is not, and no rate can explain that. "
            f"Mend or drop such rows ({len(bad):,} in all)."
        )
    if not exposure.any():
        raise DataError("Every exposure is 0, so there is nothing to learn from.")
    rates = (target.T / np.where(exposure > 0, exposure, 1)).T
    rates[exposure == 0] = rates[exposure.argmax()]  # Any rate that the loss allows will do.
    return rates, weights * rate_weights(exposure / exposure.max(), variance_power)

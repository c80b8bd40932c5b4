"""An offset: a known part of each row's score, such as the logarithm of its exposure.

For the losses that take one, a fit with an offset is exactly a fit without it, to other targets and
weights. So nothing below the estimator knows of it. Only the target's limits apply after it.
"""

from typing import Any

import numpy as np

from mgbdt.data.tables.sources import read_table
from mgbdt.data.targets import read_number_columns, refuse_masked
from mgbdt.errors import DataError
from mgbdt.runtime.device import to_host
from mgbdt.types import HostArray

MAX_LOG_OFFSET = 80.0


def read_offset(offset: Any, n_rows: int, is_log: bool) -> HostArray:
    """One finite number for each row. A single number stands for all of them."""
    refuse_masked(offset, "offset")
    try:
        values = to_host(offset).astype(np.float64)
    except (ValueError, TypeError) as error:
        raise DataError(f"offset must hold numbers: {error}") from None
    if values.shape not in ((), (n_rows,), (n_rows, 1)):
        raise DataError(f"offset has shape {values.shape}, but there are {n_rows} rows.")
    values = np.broadcast_to(values.ravel(), n_rows)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise DataError(
            f"offset is {values[bad[0]]} at position {bad[0]}, and must be finite. "
            "Drop rows without exposure."
        )
    if is_log and (size := np.abs(values).max(initial=0)) > MAX_LOG_OFFSET:
        raise DataError(f"offset reaches {size:g}. Under a log link, pass the log of the exposure.")
    return values


def remove_offset(
    y: Any, sample_weight: Any, offset: Any, power: float | None
) -> tuple[HostArray, Any]:
    """The targets and weights of the same fit without an offset.

    `power` is the loss's variance power under a log link, or None under the identity.
    """
    from mgbdt.data.examples import check_weights  # Only a fit needs what it imports.

    target = read_number_columns(read_table(y))
    offset = read_offset(offset, len(target), power is not None)
    if power is None:
        return (target.T - offset).T, sample_weight
    # A Tweedie deviance of (c·y, c·μ) is c^(2 − p) times that of (y, μ).
    weights = np.exp((2 - power) * (offset - offset.max()))
    if sample_weight is not None:
        weights = weights * check_weights(sample_weight, len(target))
    return (target.T / np.exp(offset)).T, weights


def add_offset(predictions: HostArray, offset: Any, is_log: bool) -> HostArray:
    """Predictions for rows with this offset, from those for an offset of 0."""
    offset = read_offset(offset, len(predictions), is_log)
    shifted: HostArray = predictions.T * np.exp(offset) if is_log else predictions.T + offset
    return shifted.T

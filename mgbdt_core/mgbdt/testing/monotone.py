"""The check of the `"monotone"` trait."""

from collections.abc import Callable, Sequence

import numpy as np

from mgbdt.testing.harness import require
from mgbdt.types import HostArray

_SWEEP = np.array([-1e6, *np.linspace(-3, 3, 61), 1e6], np.float32)
_N_ROWS = 40


def require_monotone(
    function: Callable[[HostArray], HostArray], inputs: HostArray, signs: Sequence[int]
) -> None:
    """Sweep each column that has a sign, in some rows, to far outside its training range."""
    for column in np.flatnonzero(signs).tolist():
        rows = inputs[:_N_ROWS].repeat(len(_SWEEP), axis=0)
        rows[:, column] = np.tile(_SWEEP, _N_ROWS)
        steps = np.diff(function(rows).reshape(_N_ROWS, len(_SWEEP), -1), axis=1)
        is_kept = bool((signs[column] * steps >= 0).all())
        require(is_kept, f"Outputs must be monotone in input {column}, of sign {signs[column]}.")

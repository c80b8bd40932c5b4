"""The targets of a loss with the trait `"hazards"`, and their likelihood.

Time is measured as the cumulative hazard of the average row, and cut into `N_INTERVALS` intervals.
A row has one constant hazard for each cause and interval. Its targets are, side by side:

- the time that it is known to have survived in each interval;
- the part of each interval in which its event may lie, or zeros if it is right-censored;
- an indicator for each cause, or zeros if it is right-censored.
"""

from typing import Any

import numpy as np

from mgbdt.types import Array, HostArray

N_INTERVALS = 10
MAX_LOG_HAZARD = 20.0


def count_causes(n_targets: int) -> int:
    return n_targets - 2 * N_INTERVALS


def time_spent(clock: HostArray, starts: HostArray) -> HostArray:
    """How much of each interval lies before each time."""
    return np.asarray(np.clip(clock[:, None] - starts, 0, np.diff(starts, append=np.inf)))


def hazard_likelihood(xp: Any, hazards: Array, targets: Array) -> tuple[Array, Array]:
    """Each row's negative log-likelihood, and its gradient by the log hazards.

    `hazards` has the shape (rows, causes, intervals). The likelihood is exact for tied times.
    """
    survived, window, cause = xp.split(targets, [N_INTERVALS, 2 * N_INTERVALS], axis=1)
    before, during = hazards * survived[:, None], hazards * window[:, None]
    by_cause, has_event = xp.einsum("ick->ic", during), xp.einsum("ic->i", cause)
    # A right-censored row gets ones here, and its terms are then multiplied by zero.
    total = xp.einsum("ic->i", by_cause) + (1 - has_event)
    own = xp.einsum("ic,ic->i", by_cause, cause) + (1 - has_event)
    width = xp.einsum("ik->i", window) + (1 - has_event)
    chance = -xp.expm1(-total)
    # Taking off the average row's loss keeps the value's size apart from the window's width.
    event = 1 - xp.log(chance * own / (total * -xp.expm1(-width)))
    value = xp.einsum("ick->i", before) + has_event * event
    pull = ((1 - chance) / chance - 1 / total)[:, None] + cause / own[:, None]
    return value, before - during * pull[:, :, None]

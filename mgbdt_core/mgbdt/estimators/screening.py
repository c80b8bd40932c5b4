"""Find the category and date columns that show no sign of mattering.

Such a column is not free: its indicators and random splits cost more than a weak one can gain.
"""

import numpy as np

from mgbdt.data.derived import target_signal
from mgbdt.data.evidence import Signal, bin_values
from mgbdt.data.examples import Examples
from mgbdt.data.tables import Schema
from mgbdt.data.targets import TargetSchema
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt.types import HostArray

FEWEST_ROWS, MOST_BOOSTED_ROWS = 200, 20_000
_SIGNIFICANT = 0.01
"""Lenient, as a column is kept if any of several tests passes."""
_LEAST_RISE = 2.5
"""In standard errors."""
_LEAST_EXPLAINED, _FEW_LEVELS = 0.4, 16
"""A noisy target hides weak effects from any test, and loses little to a category of few levels."""
_FOLDS = 3
_GROWTH = {
    "backend": "native",
    "rounds": 40,
    "learning_rate": 0.2,
    "max_depth": 5,
    "max_bins": 63,
    "outputs_per_tree": "all",
}


def find_idle_columns(
    schema: Schema, examples: Examples, kind: type[TargetSchema]
) -> tuple[int, ...]:
    """The positions of the columns to leave out. Some other column always remains."""
    used = {at for each in schema.dates for at in (each.source, each.since)}
    suspects = [
        at
        for at, column in enumerate(schema.columns)
        if (column.is_categorical or column.has_calendar) and at not in used
    ]
    if not suspects or examples.n_counted < FEWEST_ROWS:
        return ()
    signal = target_signal(examples, kind)
    rows = np.flatnonzero(signal.weights)
    matrix, signal = examples.matrix[rows], signal.take(rows)
    idle = [at for at in suspects if _is_idle(matrix[:, at], signal)]
    if idle:
        left, _ = signal.without(matrix)
        idle = [at for at in idle if _is_idle(matrix[:, at], left)]
    if idle:
        idle, explained = _unused_by_trees(matrix, signal, idle)
        if explained < _LEAST_EXPLAINED:
            columns = schema.columns
            idle = [at for at in idle if not 0 < len(columns[at].levels) <= _FEW_LEVELS]
    return tuple(idle) if len(idle) < matrix.shape[1] else ()


def _is_idle(values: HostArray, signal: Signal) -> bool:
    cells = np.unique(values, return_inverse=True)[1]
    chances = [signal.p_value(bin_values(values, n_bins)) for n_bins in (4, 32)]
    return min(*chances, signal.p_value_of_pairs(cells) if cells.max() >= 32 else 1) > _SIGNIFICANT


def _unused_by_trees(
    matrix: HostArray, signal: Signal, suspects: list[int]
) -> tuple[list[int], float]:
    """Those that can be shuffled without harm to a quick booster, which may see interactions.

    Also the share of the target's variance that the booster explains.
    """
    random = np.random.default_rng(0)
    rows = random.permutation(len(matrix))[:MOST_BOOSTED_ROWS]
    matrix, signal = matrix[rows], signal.take(rows)
    targets, weights = signal.values.astype(np.float32), signal.weights.astype(np.float32)
    errors, rises = np.zeros_like(targets), np.zeros((len(suspects), len(matrix)))
    for valid in np.arange(len(matrix)) % _FOLDS == np.arange(_FOLDS)[:, None]:
        booster = Booster(Growth.parse(_GROWTH), matrix.shape[1], targets.shape[1])
        booster.grow(
            matrix[~valid], targets[~valid], Rows(int(np.sum(~valid))), weights[~valid], Key(0)
        )
        held = matrix[valid]
        errors[valid] = targets[valid] - booster.predict(held)
        for rise, at in zip(rises, suspects, strict=True):
            shuffled = held.copy()
            shuffled[:, at] = random.permutation(held[:, at])
            missed = targets[valid] - booster.predict(shuffled)
            rise[valid] = weights[valid] * np.sum(missed**2 - errors[valid] ** 2, axis=1)
    is_used = rises.sum(axis=1) > _LEAST_RISE * np.linalg.norm(rises, axis=1)
    left, whole = (weights @ np.sum(each**2, axis=1) for each in (errors, targets))
    unused = [at for at, used in zip(suspects, is_used, strict=True) if not used]
    return unused, float(1 - left / (whole + 1e-30))

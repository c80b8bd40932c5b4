"""`Probe`: how a model's predictions answer to a change in one column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgbdt.reporting.grouping import Grouping, Subjects
from mgbdt.types import HostArray

_EFFECT_ROWS, _SHUFFLED_CELLS, _SHUFFLED_ROWS = 400, 2**15, (256, 2048)


@dataclass(frozen=True)
class Probe:
    """A fitted model on some rows, whatever library it came from."""

    names: Sequence[str]
    matrix: HostArray
    """The rows as the model reads them."""
    sources: HostArray
    """For each column of `matrix`, the position of the user's column behind it."""
    group: Callable[[int, HostArray], Grouping | None]
    """Cuts some rows, given by their positions, along one of the user's columns. A related
    table's column has no one value for a row, and gives None."""
    respond: Callable[[HostArray, Any], HostArray]
    """The predictions for rows like `matrix` and their offsets, at an exposure of 1."""
    predictions: HostArray
    """What the model's user gets: numbers, or a probability for each class."""
    classes: HostArray | None = None
    has_label_sets: bool = False
    variance_power: float | None = None
    """Under a log link, that of the deviance."""
    exposure: HostArray | None = None
    offset: HostArray | None = None
    quantiles: Callable[[HostArray], HostArray] | None = None
    subjects: Subjects = None
    remarks: Sequence[str] = ()


def _sample(rows: HostArray, masses: HostArray, count: int) -> HostArray:
    """Evenly spaced by weight, so rows in the order of their predictions keep their mean."""
    totals = np.cumsum(masses[rows])
    return np.asarray(rows[totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1])])


def _with_cells(probe: Probe, rows: HostArray, column: int, donors: HostArray) -> HostArray:
    """The predictions for rows that take one column's cells from other rows."""
    mixed = np.where(probe.sources == column, probe.matrix[donors], probe.matrix[rows])
    found = probe.respond(mixed, None if probe.offset is None else probe.offset[rows])
    return found.reshape(len(rows), -1).astype(np.float64)


def importances(probe: Probe, ranks: HostArray, masses: HostArray) -> HostArray:
    """Each column's share of the squared change in the predictions when it alone is shuffled.

    `ranks` lists the rows in the order of their predictions, and `masses` has their weights.
    """
    count = np.clip(_SHUFFLED_CELLS // len(probe.names), *_SHUFFLED_ROWS)
    rows = _sample(ranks, masses, count)
    usual, donors = _with_cells(probe, rows, 0, rows), np.random.default_rng(0).permutation(rows)
    spreads = np.ptp(usual, axis=0) if probe.classes is None else np.ones(1)
    units = np.where(spreads > 0, spreads, 1)
    changes = np.array(
        [
            np.square((_with_cells(probe, rows, at, donors) - usual) / units).sum()
            for at in range(len(probe.names))
        ]
    )
    return np.asarray(changes / (changes.sum() or 1))


def effects(
    probe: Probe, column: int, grouping: Grouping, ranks: HostArray, masses: HostArray
) -> HostArray:
    """Partial dependence, of shape (groups, outputs)."""
    rows, random = _sample(ranks, masses, _EFFECT_ROWS), np.random.default_rng(0)
    means = np.zeros((len(grouping.labels), probe.predictions[0].size))
    for code in np.unique(grouping.codes):
        donors = _sample(np.flatnonzero(grouping.codes == code), masses, len(rows))
        means[code] = _with_cells(probe, rows, column, random.permutation(donors)).mean(axis=0)
    return means

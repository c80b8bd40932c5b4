"""Test which of some candidate features the target varies along."""

from collections.abc import Callable

import numpy as np

from mgbdt.data.cell_means import bin_values
from mgbdt.interfaces import LabelledRows
from mgbdt.types import HostArray
from mgbdt_plugins.layers.calendar.clock import DateFeature
from mgbdt_plugins.layers.evidence import Signal, target_signal

_MOST_ROWS = 100_000
_PARTNERS = 8
"""A candidate is also tested together with each of this many of the strongest columns."""
_COARSE = 4
_BINS = (32, 8, _COARSE)
_ROUNDS = 3


def sample_rows(weights: HostArray) -> HostArray:
    """The rows to test on."""
    rows = np.flatnonzero(weights)
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]


def find_useful(
    rows: LabelledRows,
    tested: HostArray,
    candidates: Callable[[list[int]], dict[DateFeature, HostArray]],
    threshold: float,
) -> list[DateFeature]:
    """The candidates whose p-value is under the threshold, the clearest first.

    `candidates` is given the columns from the strongest to the weakest, and returns each
    candidate's values in the `tested` rows.
    """
    signal = target_signal(rows)
    residual, ranked = signal.without(rows.matrix)
    matrix, signal, residual = rows.matrix[tested], signal.take(tested), residual.take(tested)
    partners = [bin_values(matrix[:, at], _COARSE) for at in ranked[:_PARTNERS]]
    values = candidates(ranked)

    def p_value(feature: DateFeature, residual: Signal, centred: list[Signal]) -> float:
        fine, medium, coarse = (bin_values(values[feature], n_bins) for n_bins in _BINS)
        # The residual shows small effects, but has lost a season that the date itself explains.
        targets = [residual, signal] if feature.part else [residual]
        chances = [each.p_value(bins) for each in targets for bins in (fine, coarse)]
        cells = [medium * (_COARSE + 1) + bins for bins in partners]
        crossed = list(map(Signal.p_value, centred, cells))
        return min(*chances, min(crossed) * len(crossed))

    kept: list[DateFeature] = []
    for _ in range(_ROUNDS):  # Strong effects hide weak ones, until they are taken out.
        centred = list(map(residual.within, partners))
        chances = {each: p_value(each, residual, centred) for each in values if each not in kept}
        found = [x for x in sorted(chances, key=chances.__getitem__) if chances[x] < threshold]
        if not found:
            break
        kept += found
        known = [matrix[:, ranked[: 4 * _PARTNERS]], *(values[each] for each in kept)]
        residual, _ = signal.without(np.column_stack(known))
    return kept

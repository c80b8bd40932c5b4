"""Tell weights that count rows from weights that only say how much a row matters."""

import numpy as np

from mgbdt.data.hashing import number_rows
from mgbdt.types import HostArray

_TOTAL_PIECES, _FEWEST_PIECES, _MOST_PIECES = 20_000, 5, 200


def count_pieces(inputs: HostArray, targets: HostArray, counts: HostArray) -> HostArray | None:
    """How many rows to cut each row into, if the table is a tally. Otherwise None.

    A tally lists each pair of inputs and target once, although chance would repeat some. Holding
    out one of its rows would hide every example of that pair, so folds must share its count.
    Survey or exposure weights stand for one observation, which must stay in one fold.
    """
    rows = np.flatnonzero(counts)
    cells, labels = number_rows(inputs[rows]), number_rows(targets[rows].reshape(len(rows), -1))
    n_equal = _n_pairs(cells * (labels.max() + 1) + labels)
    tie_chance = _n_pairs(labels) / max(len(rows) * (len(rows) - 1) / 2, 1)
    if counts.max() < 2 or _n_pairs(cells) * tie_chance <= 0.5 + 20 * n_equal:
        return None
    most = np.clip(_TOTAL_PIECES // len(rows), _FEWEST_PIECES, _MOST_PIECES)
    return np.asarray(np.clip(counts, 1, most), np.intp)


def _n_pairs(numbers: HostArray) -> float:
    counts = np.unique(numbers, return_counts=True)[1].astype(np.float64)
    return float(counts @ (counts - 1) / 2)

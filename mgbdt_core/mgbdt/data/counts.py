"""Tell weights that count rows from weights that only say how much a row matters."""

import numpy as np

from mgbdt.data.hashing import number_rows
from mgbdt.types import HostArray

_TOTAL_PIECES, _FEWEST_PIECES, _MOST_PIECES = 20_000, 5, 200


def count_pieces(inputs: HostArray, targets: HostArray, counts: HostArray) -> HostArray:
    """How many rows to cut each row into: 1, unless it is an entry of a tally.

    A tally lists the same inputs once for each target, although chance would repeat some pairs.
    Holding out one entry would hide every example of that pair, so folds must share its count.
    Cost, survey or exposure weights stand for one observation, which must stay in one fold. Only
    rows whose inputs recur are cut, and the more finely the more of the table they are.
    """
    rows, pieces = np.flatnonzero(counts), np.ones(len(counts), np.intp)
    cells, labels = number_rows(inputs[rows]), number_rows(targets[rows].reshape(len(rows), -1))
    n_equal = _n_pairs(cells * (labels.max() + 1) + labels)
    tie_chance = _n_pairs(labels) / max(len(rows) * (len(rows) - 1) / 2, 1)
    if _n_pairs(cells) * tie_chance > 0.5 + 20 * n_equal:
        recurs = np.bincount(cells)[cells] > 1
        most = np.clip(_TOTAL_PIECES // len(rows), _FEWEST_PIECES, _MOST_PIECES)
        whole = np.minimum(counts[rows[recurs]], most)
        pieces[rows[recurs]] += ((whole - 1) * min(1, 2 * recurs.mean())).astype(np.intp)
    return pieces


def _n_pairs(numbers: HostArray) -> float:
    counts = np.unique(numbers, return_counts=True)[1].astype(np.float64)
    return float(counts @ (counts - 1) / 2)
